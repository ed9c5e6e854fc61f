/// @file
/// The C++20 interface for compiling and running graphs. Start with sphere::Program.
///
/// It is a thin layer over the C interface in sphere.h, whose functions give the full rules for
/// each call. A call that fails throws sphere::Error.

#pragma once

#include "sphere/sphere.h"

#include <complex>
#include <concepts>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace sphere {
inline namespace v1 {

/// The exception that every failed call throws. Its `what()` says what was wrong and, for an error
/// in a graph, where.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// The bits of a `bf16` number. It names that element type, as in `graph.input<BFloat16>()`, and
/// has no arithmetic. Cast a pointer to your own type of these 16 bits to make a View of it.
struct BFloat16 {
  /// The upper half of the bits of the `float` of the same value.
  uint16_t bits;
};

/// The bits of an `f16` number. It is used as BFloat16 is.
struct Float16 {
  /// The number in IEEE's format `binary16`.
  uint16_t bits;
};

/// This namespace is internal, and may change in any release.
namespace detail {

inline void check(sphere_error *error) {
  std::unique_ptr<sphere_error, void (*)(sphere_error *)> owner(error, sphere_error_destroy);
  if (error)
    throw Error(sphere_error_message(error));
}

template <typename T>
  requires std::is_same_v<T, float> || std::is_same_v<T, double> ||
               std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>> ||
               std::is_same_v<T, BFloat16> || std::is_same_v<T, Float16>
inline constexpr DLDataType kDataType = {std::is_same_v<T, BFloat16> ? kDLBfloat
                                         : std::is_floating_point_v<T> || std::is_same_v<T, Float16>
                                             ? kDLFloat
                                             : kDLComplex,
                                         8 * sizeof(T), 1};

} // namespace detail

/// A tensor in your own memory, as a program or a trainer reads or fills it. A view neither owns
/// nor copies the data, which must outlive it.
class View {
public:
  /// Views `data` as a CPU tensor that is contiguous in row-major order. `T` is `float`, `double`,
  /// a `std::complex` of either, BFloat16 or Float16, and may be const for an input. The view keeps
  /// its own copy of `shape`, which is empty for a scalar.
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

  /// Views a DLPack tensor, which may be on a GPU. The data, the shape and the strides that
  /// `tensor` points to must outlive the view.
  View(const DLTensor &tensor) : tensor(tensor) {}

  /// Returns the view as a DLPack tensor, which is valid as long as the view.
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

/// The object through which one rank exchanges messages with the other ranks of its group. Pass it
/// in Options::communicator to compile a graph whose mesh has several ranks.
///
/// All ranks must compile and run the same programs in the same order. A rank that has waited
/// `timeoutSeconds` for another gives up with an error; 0 means the default, 600 seconds. A copy of
/// a communicator refers to the same rank, and programs keep their communicator alive.
class Communicator {
public:
  /// Connects the ranks of `comm`, an `MPI_Comm` of Open MPI, all of which must make this call. The
  /// default is `MPI_COMM_WORLD`, and in that case sphere starts MPI if you have not.
  /// sphere_communicator_create_mpi() gives the rules for threads.
  static Communicator mpi(void *comm = nullptr, double timeoutSeconds = 0) {
    sphere_communicator *end = nullptr;
    detail::check(sphere_communicator_create_mpi(comm, timeoutSeconds, &end));
    return Communicator(end);
  }

  /// Does the same for an `MPI_Comm` of MPICH, which is an `int`.
  template <std::same_as<int> Handle>
  static Communicator mpi(const Handle &comm, double timeoutSeconds = 0) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return mpi(reinterpret_cast<void *>(static_cast<intptr_t>(comm)), timeoutSeconds);
  }

  /// Returns the communicators of `size` ranks that all live in this process, in the order of the
  /// ranks. Use each from a thread of its own. They need no MPI.
  static std::vector<Communicator> threads(int size, double timeoutSeconds = 0) {
    std::vector<sphere_communicator *> ends(size > 0 ? size : 1);
    detail::check(sphere_communicator_create_threads(size, timeoutSeconds, ends.data()));
    std::vector<Communicator> all;
    all.reserve(ends.size());
    for (sphere_communicator *end : ends)
      all.push_back(Communicator(end));
    return all;
  }

  /// Creates the id that nccl() needs. One rank calls this, and passes the id to the others by some
  /// means of your own.
  static sphere_nccl_id createNcclId() {
    sphere_nccl_id id{};
    detail::check(sphere_nccl_create_id(&id));
    return id;
  }

  /// Connects `size` ranks over NCCL alone, for a host that has no MPI. All make this call with the
  /// same `id`, each with its own `rank`. `device` is the number of this rank's GPU, or -1 for the
  /// default that Options::device describes.
  static Communicator nccl(const sphere_nccl_id &id, int rank, int size, int device = -1,
                           double timeoutSeconds = 0) {
    sphere_communicator *end = nullptr;
    detail::check(sphere_communicator_create_nccl(&id, rank, size, device, timeoutSeconds, &end));
    return Communicator(end);
  }

  /// Connects the ranks of `comm`, an `ncclComm_t` that you already have. All of them must make
  /// this call. Sphere works on a copy of `comm`.
  static Communicator copyNccl(void *comm, double timeoutSeconds = 0) {
    sphere_communicator *end = nullptr;
    detail::check(sphere_communicator_copy_nccl(comm, timeoutSeconds, &end));
    return Communicator(end);
  }

  /// Returns the number of this rank, counted from 0.
  [[nodiscard]] int rank() const { return sphere_communicator_rank(handle.get()); }

  /// Returns the number of ranks in the group.
  [[nodiscard]] int size() const { return sphere_communicator_size(handle.get()); }

  /// Returns how many bytes of tensors this rank has sent in all runs so far.
  [[nodiscard]] int64_t bytesSent() const { return sphere_communicator_bytes_sent(handle.get()); }

  /// Tells the other ranks that this one has given up, so that their calls fail at once with the
  /// message `reason` instead of timing out. The communicator cannot be used afterwards.
  void abort(const std::string &reason) const {
    sphere_communicator_abort(handle.get(), reason.c_str());
  }

private:
  friend class Program;
  friend class Trainer;
  explicit Communicator(sphere_communicator *end) : handle(end, sphere_communicator_destroy) {}

  std::shared_ptr<sphere_communicator> handle;
};

/// The options of a compilation. Name only those that you change, as in `{.threads = 4}`.
struct Options {
  /// The machine to compile for: `"cpu"`, `"cuda"`, or `"interpreter"`, which is a slow reference
  /// that computes in `f64`.
  std::string target = "cpu";
  /// The number of threads. With 0, a program uses the cores that the caller may run on, up to
  /// the job's CPU quota; several ranks on one machine share them.
  int threads = 0;
  /// The name of the function to compile. It is needed only if the source has several.
  std::string function{};
  /// Overrides the sizes of the axes of the graph's mesh, as in `"polar=3,azimuth=2"`.
  std::string mesh{};
  /// This rank's communicator. It is needed if the mesh has several ranks.
  std::optional<Communicator> communicator{};
  /// `"high"`, `"tf32"` or `"bf16"` lets matrix hardware round the `f32` factors of a product to
  /// 16, 11 or 8 significant bits.
  std::string precision = "full";
  /// For the target `cuda`, the GPU to use. The default is the GPU of the current CUDA context.
  /// Without a context, it is the rank's number on this machine, modulo the number of GPUs.
  std::optional<int> device{};
  /// For the target `cuda`, how ranks exchange messages: over `"nccl"`, or through `"host"` memory.
  /// `"best"` takes NCCL if all ranks can use it, and otherwise host memory, with a warning.
  std::string transport = "best";
  /// Compiles a derivative of the graph instead of the graph itself: `"value_and_gradient"`,
  /// `"vjp"`, `"jvp"`, `"forward"` or `"backward"`. Several kinds, separated by commas, are applied
  /// in turn.
  std::string derive{};
  /// The names of the arguments by which `derive` differentiates, separated by commas. The default
  /// is all of them.
  std::string wrt{};
  /// With `"summed"`, the ranks add up the gradient of an argument that several of them hold. With
  /// `"partial"`, each rank gets only its own term of that sum.
  std::string gradients = "summed";
  /// Limits the memory for each rank's intermediate results, in bytes. Results that do not fit are
  /// dropped, and computed again when they are needed.
  std::optional<int64_t> memoryBudget{};
  /// With `"own"`, the program allocates its workspace when it is compiled. With `"lent"` it does
  /// not, which suits a host that calls Program::runIn() or Program::launchIn().
  std::string workspace = "own";
  /// Times other schedules for the CPU's kernels, uses the fastest, and keeps them in the disk
  /// cache. The first such compile may take two minutes, and results may be rounded differently.
  bool tune = false;
  /// Fixes the extents that arguments leave open as `?`, as in `x=8,y=8x3`. Give each such
  /// argument's whole shape, or its extents up to the last `?`.
  std::string shapes{};
};

/// What Program::save() needs beyond the Options of a compilation.
struct SaveOptions {
  /// The processor to compile for, such as `"x86-64-v3"`. The default is that of this machine.
  std::string cpu{};
  /// For the target `cuda`, the GPU to compile for, such as `"sm_80"`. The default is that of this
  /// machine, or `"sm_90"` if it has none.
  std::string arch{};
  /// Values to keep in the file, by the names of the graph's arguments. Each is the whole argument,
  /// even if the graph shards it. The loaded program takes only the other arguments.
  std::map<std::string, View> weights{};
};

/// The options of Program::load(). All but the last mean what they do in Options.
struct LoadOptions {
  /// The number of threads, or 0 for this rank's share of the cores.
  int threads = 0;
  /// This rank's communicator. It is needed if the program has several ranks.
  std::optional<Communicator> communicator{};
  /// For the target `cuda`, the GPU to use.
  std::optional<int> device{};
  /// For the target `cuda`, how ranks exchange messages.
  std::string transport = "best";
  /// `"own"` or `"lent"`.
  std::string workspace = "own";
  /// Compiles the file's graph for this machine, instead of using its machine code. It needs the
  /// full libsphere.
  bool recompile = false;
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
  if (!options.shapes.empty())
    words.push_back("shapes=" + options.shapes);
  if (options.tune)
    words.emplace_back("tune=true");
  if (options.device)
    words.push_back("device=" + std::to_string(*options.device));
  if (options.threads != 0)
    words.push_back("threads=" + std::to_string(options.threads));
  return words;
}

/// Returns a list of C strings that ends in null, and points into `words`.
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

/// A compiled graph, which you can run as often as you like.
///
/// It is compiled for fixed shapes. Several threads may run it at once. Copies share one compiled
/// program, which lives until the last of them is destroyed.
class Program {
public:
  /// Compiles `source`, which is MLIR text or bytecode and not the name of a file. Errors in the
  /// graph are reported as lying in a file called `sourceName`. With a communicator in `options`,
  /// all its ranks must make this call.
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

  /// Compiles `source` for all ranks of its mesh, and writes the program to the file `path`. It
  /// needs no communicator. sphere_save() gives the full rules.
  static void save(std::string_view source, const std::string &path, const Options &options = {},
                   const SaveOptions &saving = {}, const std::string &sourceName = "<graph>") {
    std::vector<std::string> words = detail::spell(options);
    if (!saving.cpu.empty())
      words.push_back("cpu=" + saving.cpu);
    if (!saving.arch.empty())
      words.push_back("arch=" + saving.arch);
    std::vector<const char *> names;
    std::vector<View> weights;
    for (const auto &[name, view] : saving.weights) {
      names.push_back(name.c_str());
      weights.push_back(view);
    }
    detail::check(sphere_save(source.data(), source.size(), sourceName.c_str(),
                              detail::listPointers(words).data(), names.data(),
                              detail::getTensors(weights).data(), weights.size(), path.c_str()));
  }

  /// Returns the program in a file that save() or `sphere-run --save` has written. With a
  /// communicator in `options`, all its ranks must make this call. sphere_load() gives the full
  /// rules.
  static Program load(const std::string &path, const LoadOptions &options = {}) {
    std::vector<std::string> words = {"transport=" + options.transport,
                                      "workspace=" + options.workspace,
                                      options.recompile ? "recompile=true" : "recompile=false"};
    if (options.device)
      words.push_back("device=" + std::to_string(*options.device));
    if (options.threads != 0)
      words.push_back("threads=" + std::to_string(options.threads));
    sphere_program *program = nullptr;
    detail::check(sphere_load(path.c_str(), detail::listPointers(words).data(),
                              options.communicator ? options.communicator->handle.get() : nullptr,
                              &program));
    return {Loaded(), program};
  }

  /// Returns the name and the type of each input, in the order in which run() takes them. On a
  /// mesh, the shapes are those of this rank's shards. The pointers are valid as long as the
  /// program.
  [[nodiscard]] std::vector<sphere_tensor_info> inputs() const {
    return describe(sphere_program_input, sphere_program_input_count(handle.get()));
  }

  /// Returns the name and the type of each output, as inputs() does for the inputs.
  [[nodiscard]] std::vector<sphere_tensor_info> outputs() const {
    return describe(sphere_program_output, sphere_program_output_count(handle.get()));
  }

  /// Returns, for each input, where this rank's shard lies in the whole tensor. The pointers are
  /// valid as long as the program.
  [[nodiscard]] std::vector<sphere_shard_info> inputShards() const {
    return describe(sphere_program_input_shard, sphere_program_input_count(handle.get()));
  }

  /// Returns, for each output, where this rank's shard lies in the whole tensor. The pointers are
  /// valid as long as the program.
  [[nodiscard]] std::vector<sphere_shard_info> outputShards() const {
    return describe(sphere_program_output_shard, sphere_program_output_count(handle.get()));
  }

  /// Returns how many bytes this rank will send to others in each run.
  [[nodiscard]] int64_t bytesSent() const { return sphere_program_bytes_sent(handle.get()); }

  /// Returns warnings about things in the graph that are legal but probably not meant. The text is
  /// empty if there are none.
  [[nodiscard]] std::string warnings() const { return sphere_program_warnings(handle.get()); }

  /// Returns a description of the program's plan: its kernels, the algorithms that were chosen, and
  /// their costs. The text is meant for people, and its wording may change.
  [[nodiscard]] std::string explain() const { return sphere_program_explain(handle.get()); }

  /// Runs the program: it reads `inputs`, fills `outputs`, and returns when they are complete.
  ///
  /// You allocate the outputs. All tensors are in CPU memory, even for the target `cuda`, and have
  /// exactly the types that inputs() and outputs() report. sphere_program_run() gives the full
  /// rules.
  void run(const std::vector<View> &inputs, const std::vector<View> &outputs) const {
    detail::check(sphere_program_run(handle.get(), detail::getTensors(inputs).data(), inputs.size(),
                                     detail::getTensors(outputs).data(), outputs.size()));
  }

  /// Starts a program of the target `cuda` on `stream`, and returns without waiting for it.
  ///
  /// The views must be made from DLPack tensors on one GPU. `stream` is a `CUstream` or a
  /// `cudaStream_t`, or null for the default stream. sphere_program_launch() gives the full rules.
  void launch(const std::vector<View> &inputs, const std::vector<View> &outputs,
              void *stream = nullptr) const {
    detail::check(sphere_program_launch(handle.get(), detail::getTensors(inputs).data(),
                                        inputs.size(), detail::getTensors(outputs).data(),
                                        outputs.size(), stream));
  }

  /// Waits until the work on `stream` has ended. Unlike CUDA's own wait, it throws if another rank
  /// or NCCL fails, or when the communicator's time-out has passed.
  void synchronize(void *stream = nullptr) const {
    detail::check(sphere_program_synchronize(handle.get(), stream));
  }

  /// Returns the size of the workspace that runIn() and launchIn() need. Lending one block to many
  /// programs in turn saves memory. sphere_program_workspace_bytes() gives the rules for that
  /// block.
  [[nodiscard]] size_t workspaceBytes() const {
    return sphere_program_workspace_bytes(handle.get());
  }

  /// Does what run() does, in a workspace that you lend. For the target `cuda`, use launchIn()
  /// instead.
  void runIn(const std::vector<View> &inputs, const std::vector<View> &outputs,
             std::span<std::byte> workspace) const {
    detail::check(sphere_program_run_in(handle.get(), detail::getTensors(inputs).data(),
                                        inputs.size(), detail::getTensors(outputs).data(),
                                        outputs.size(), workspace.data(), workspace.size()));
  }

  /// Does what launch() does, in a workspace of GPU memory that you lend.
  void launchIn(const std::vector<View> &inputs, const std::vector<View> &outputs,
                std::span<std::byte> workspace, void *stream = nullptr) const {
    detail::check(sphere_program_launch_in(handle.get(), detail::getTensors(inputs).data(),
                                           inputs.size(), detail::getTensors(outputs).data(),
                                           outputs.size(), workspace.data(), workspace.size(),
                                           stream));
  }

private:
  struct Loaded {};
  Program(Loaded, sphere_program *program) : handle(program, sphere_program_destroy) {}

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
