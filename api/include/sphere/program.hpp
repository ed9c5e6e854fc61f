// Compiling and running graphs from C++20. Failures throw sphere::Error.

#pragma once

#include "sphere/sphere.h"

#include <memory>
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
  requires std::is_same_v<T, float> || std::is_same_v<T, double>
inline constexpr DLDataType kDataType = {kDLFloat, 8 * sizeof(T), 1};

} // namespace detail

/// A view of the host's data. It keeps its own copy of a shape.
class View {
public:
  /// Row-major float or double.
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

struct Options {
  /// "cpu", or "interpreter" for the slow f64 reference.
  std::string target = "cpu";
  /// 0 uses every core that the caller may run on.
  int threads = 0;
  /// Needed if the module has several functions.
  std::string function{};
};

class Program {
public:
  explicit Program(std::string_view source, const Options &options = {},
                   const std::string &sourceName = "<graph>") {
    std::string target = "target=" + options.target;
    std::string threads = "threads=" + std::to_string(options.threads);
    std::string function = "function=" + options.function;
    std::vector<const char *> list = {target.c_str(), function.c_str()};
    if (options.threads != 0)
      list.push_back(threads.c_str());
    list.push_back(nullptr);
    sphere_program *program = nullptr;
    detail::check(
        sphere_compile(source.data(), source.size(), sourceName.c_str(), list.data(), &program));
    handle.reset(program, sphere_program_destroy);
  }

  [[nodiscard]] std::vector<sphere_tensor_info> inputs() const {
    return describe(sphere_program_input, sphere_program_input_count(handle.get()));
  }
  [[nodiscard]] std::vector<sphere_tensor_info> outputs() const {
    return describe(sphere_program_output, sphere_program_output_count(handle.get()));
  }
  [[nodiscard]] std::string explain() const { return sphere_program_explain(handle.get()); }

  /// See `sphere_program_run`.
  void run(const std::vector<View> &inputs, const std::vector<View> &outputs) const {
    std::vector<DLTensor> tensors;
    for (const std::vector<View> *views : {&inputs, &outputs})
      for (const View &view : *views)
        tensors.push_back(view.get());
    detail::check(sphere_program_run(handle.get(), tensors.data(), inputs.size(),
                                     tensors.data() + inputs.size(), outputs.size()));
  }

private:
  std::vector<sphere_tensor_info> describe(decltype(sphere_program_input) get, size_t count) const {
    std::vector<sphere_tensor_info> tensors(count);
    for (size_t i = 0; i < count; ++i)
      detail::check(get(handle.get(), i, &tensors[i]));
    return tensors;
  }

  std::shared_ptr<sphere_program> handle;
};

} // namespace v1
} // namespace sphere
