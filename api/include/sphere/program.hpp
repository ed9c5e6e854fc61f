// Compiling and running graphs from C++20. Failures throw sphere::Error.

#pragma once

#include "sphere/sphere.h"

#include <complex>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace sphere {
inline namespace v1 {

class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Internal.
namespace detail {

inline void check(sphere_error *error) {
  std::unique_ptr<sphere_error, void (*)(sphere_error *)> owner(error, sphere_error_destroy);
  if (error)
    throw Error(sphere_error_message(error));
}

template <typename T>
  requires std::is_same_v<T, float> || std::is_same_v<T, double> ||
               std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>
inline constexpr DLDataType kDataType = {std::is_floating_point_v<T> ? kDLFloat : kDLComplex,
                                         8 * sizeof(T), 1};

} // namespace detail

/// A view of the host's data. It keeps its own copy of a shape.
class View {
public:
  /// Row-major float or double, or `std::complex` of them.
  template <typename T>
  View(T *data, std::vector<int64_t> shape)
      : tensor{const_cast<std::remove_const_t<T> *>(data),
               {kDLCPU, 0},
               static_cast<int>(shape.size()),
               detail::kDataType<std::remove_const_t<T>>,
               nullptr,
               nullptr,
               0},
        extents(std::move(shape)) {}
  /// What `tensor` points to must outlive the view.
  View(const DLTensor &tensor) : tensor(tensor) {}

  /// Valid as long as the view.
  [[nodiscard]] DLTensor get() const {
    DLTensor described = tensor;
    if (!extents.empty())
      described.shape = const_cast<int64_t *>(extents.data());
    return described;
  }

private:
  DLTensor tensor;
  std::vector<int64_t> extents;
};

/// One rank's end of a group. See `sphere_communicator` for the rules. Copies are the same end.
class Communicator {
public:
  /// `comm` is an MPI_Comm of Open MPI; by default, the world.
  static Communicator mpi(void *comm = nullptr, double timeoutSeconds = 0) {
    sphere_communicator *end = nullptr;
    detail::check(sphere_communicator_create_mpi(comm, timeoutSeconds, &end));
    return Communicator(end);
  }

  /// The ends of `size` ranks in this process, each for its own thread.
  static std::vector<Communicator> threads(int size, double timeoutSeconds = 0) {
    std::vector<sphere_communicator *> ends(size > 0 ? size : 1);
    detail::check(sphere_communicator_create_threads(size, timeoutSeconds, ends.data()));
    std::vector<Communicator> all;
    all.reserve(ends.size());
    for (sphere_communicator *end : ends)
      all.push_back(Communicator(end));
    return all;
  }

  /// One rank makes this, and hands it to the others for `nccl`.
  static sphere_nccl_id createNcclId() {
    sphere_nccl_id id{};
    detail::check(sphere_nccl_create_id(&id));
    return id;
  }

  static Communicator nccl(const sphere_nccl_id &id, int rank, int size, int device = -1,
                           double timeoutSeconds = 0) {
    sphere_communicator *end = nullptr;
    detail::check(sphere_communicator_create_nccl(&id, rank, size, device, timeoutSeconds, &end));
    return Communicator(end);
  }

  /// `comm` is an ncclComm_t.
  static Communicator copyNccl(void *comm, double timeoutSeconds = 0) {
    sphere_communicator *end = nullptr;
    detail::check(sphere_communicator_copy_nccl(comm, timeoutSeconds, &end));
    return Communicator(end);
  }

  [[nodiscard]] int rank() const { return sphere_communicator_rank(handle.get()); }
  [[nodiscard]] int size() const { return sphere_communicator_size(handle.get()); }
  [[nodiscard]] int64_t bytesSent() const { return sphere_communicator_bytes_sent(handle.get()); }
  void abort(const std::string &reason) const {
    sphere_communicator_abort(handle.get(), reason.c_str());
  }

private:
  friend class Program;
  friend class Trainer;
  explicit Communicator(sphere_communicator *end) : handle(end, sphere_communicator_destroy) {}

  std::shared_ptr<sphere_communicator> handle;
};

struct Options {
  /// "cpu", "cuda", or "interpreter" for the slow f64 reference.
  std::string target = "cpu";
  /// 0 uses every core that the caller may run on.
  int threads = 0;
  /// Needed if the module has several functions.
  std::string function{};
  /// Other sizes for the graph's mesh, such as "polar=3,azimuth=2".
  std::string mesh{};
  /// Needed if the mesh has several ranks.
  std::optional<Communicator> communicator{};
  /// For "cuda"; see `sphere_compile`.
  std::string precision = "full";
  std::optional<int> device{};
  std::string transport = "best";
  /// Compiles a derivative instead; see `sphere_compile`. Lists are separated by commas.
  std::string derive{};
  std::string wrt{};
  std::string gradients = "summed";
  /// In bytes, for a rank's intermediate results. What does not fit is computed again.
  std::optional<int64_t> memoryBudget{};
  /// "lent" reserves none, for a host that calls `runIn` or `launchIn`.
  std::string workspace = "own";
};

namespace detail {

inline std::vector<std::string> spell(const Options &options) {
  std::vector<std::string> words = {"target=" + options.target, "function=" + options.function,
                                    "mesh=" + options.mesh, "precision=" + options.precision,
                                    "transport=" + options.transport};
  if (options.gradients != "summed")
    words.push_back("gradients=" + options.gradients);
  if (!options.derive.empty())
    words.push_back("derive=" + options.derive);
  if (!options.wrt.empty())
    words.push_back("wrt=" + options.wrt);
  if (options.memoryBudget)
    words.push_back("memory_budget=" + std::to_string(*options.memoryBudget));
  if (options.workspace != "own")
    words.push_back("workspace=" + options.workspace);
  if (options.device)
    words.push_back("device=" + std::to_string(*options.device));
  if (options.threads != 0)
    words.push_back("threads=" + std::to_string(options.threads));
  return words;
}

/// Ends in null.
inline std::vector<const char *> listPointers(const std::vector<std::string> &words) {
  std::vector<const char *> list(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i)
    list[i] = words[i].c_str();
  return list;
}

inline std::vector<DLTensor> getTensors(const std::vector<View> &views) {
  std::vector<DLTensor> tensors;
  tensors.reserve(views.size());
  for (const View &view : views)
    tensors.push_back(view.get());
  return tensors;
}

} // namespace detail

class Program {
public:
  explicit Program(std::string_view source, const Options &options = {},
                   const std::string &sourceName = "<graph>") {
    std::vector<std::string> words = detail::spell(options);
    std::vector<const char *> list = detail::listPointers(words);
    sphere_program *program = nullptr;
    detail::check(options.communicator
                      ? sphere_compile_sharded(source.data(), source.size(), sourceName.c_str(),
                                               list.data(), options.communicator->handle.get(),
                                               &program)
                      : sphere_compile(source.data(), source.size(), sourceName.c_str(),
                                       list.data(), &program));
    handle.reset(program, sphere_program_destroy);
  }

  [[nodiscard]] std::vector<sphere_tensor_info> inputs() const {
    return describe(sphere_program_input, sphere_program_input_count(handle.get()));
  }
  [[nodiscard]] std::vector<sphere_tensor_info> outputs() const {
    return describe(sphere_program_output, sphere_program_output_count(handle.get()));
  }
  [[nodiscard]] std::vector<sphere_shard_info> inputShards() const {
    return describe(sphere_program_input_shard, sphere_program_input_count(handle.get()));
  }
  [[nodiscard]] std::vector<sphere_shard_info> outputShards() const {
    return describe(sphere_program_output_shard, sphere_program_output_count(handle.get()));
  }
  /// By this rank, in each run.
  [[nodiscard]] int64_t bytesSent() const { return sphere_program_bytes_sent(handle.get()); }
  [[nodiscard]] std::string warnings() const { return sphere_program_warnings(handle.get()); }
  [[nodiscard]] std::string explain() const { return sphere_program_explain(handle.get()); }

  /// See `sphere_program_run`.
  void run(const std::vector<View> &inputs, const std::vector<View> &outputs) const {
    detail::check(sphere_program_run(handle.get(), detail::getTensors(inputs).data(), inputs.size(),
                                     detail::getTensors(outputs).data(), outputs.size()));
  }

  /// See `sphere_program_launch`. The views are of DLTensors.
  void launch(const std::vector<View> &inputs, const std::vector<View> &outputs,
              void *stream = nullptr) const {
    detail::check(sphere_program_launch(handle.get(), detail::getTensors(inputs).data(),
                                        inputs.size(), detail::getTensors(outputs).data(),
                                        outputs.size(), stream));
  }
  void synchronize(void *stream = nullptr) const {
    detail::check(sphere_program_synchronize(handle.get(), stream));
  }

  /// See `sphere_program_workspace_bytes`.
  [[nodiscard]] size_t workspaceBytes() const {
    return sphere_program_workspace_bytes(handle.get());
  }
  void runIn(const std::vector<View> &inputs, const std::vector<View> &outputs,
             std::span<std::byte> workspace) const {
    detail::check(sphere_program_run_in(handle.get(), detail::getTensors(inputs).data(),
                                        inputs.size(), detail::getTensors(outputs).data(),
                                        outputs.size(), workspace.data(), workspace.size()));
  }
  void launchIn(const std::vector<View> &inputs, const std::vector<View> &outputs,
                std::span<std::byte> workspace, void *stream = nullptr) const {
    detail::check(sphere_program_launch_in(handle.get(), detail::getTensors(inputs).data(),
                                           inputs.size(), detail::getTensors(outputs).data(),
                                           outputs.size(), workspace.data(), workspace.size(),
                                           stream));
  }

private:
  template <typename Info>
  std::vector<Info> describe(sphere_error *get(const sphere_program *, size_t, Info *),
                             size_t count) const {
    std::vector<Info> tensors(count);
    for (size_t i = 0; i < count; ++i)
      detail::check(get(handle.get(), i, &tensors[i]));
    return tensors;
  }

  std::shared_ptr<sphere_program> handle;
};

} // namespace v1
} // namespace sphere
