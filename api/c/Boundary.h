// What the functions of the C interface share: they check what the host passes, let no exception
// out, and keep their arithmetic apart from the host's floating-point settings.

#pragma once

#include "runtime/Error.h"
#include "runtime/comm/Communicator.h"
#include "runtime/plan/Plan.h"
#include "sphere/sphere.h"

#include <cfenv>

struct sphere_error {
  std::string message;
};

struct sphere_communicator {
  std::shared_ptr<sphere::runtime::Communicator> end;
};

namespace sphere::c {

/// Stands in when there is no memory for an error either. It has no message and is never deleted.
inline sphere_error outOfMemory;

/// While this lives, the thread rounds to nearest and no floating-point exception traps. Kernels
/// compute in lanes that nothing reads and on both sides of a select, so valid input raises such
/// exceptions. The pool's threads start inside a call, and inherit these settings.
class QuietArithmetic {
public:
  QuietArithmetic() {
    std::feholdexcept(&host);
    if (std::fegetround() != FE_TONEAREST)
      std::fesetround(FE_TONEAREST);
  }
  ~QuietArithmetic() { std::fesetenv(&host); }
  QuietArithmetic(const QuietArithmetic &) = delete;
  QuietArithmetic &operator=(const QuietArithmetic &) = delete;

private:
  std::fenv_t host{};
};

template <typename Body> sphere_error *guard(Body body) noexcept {
  QuietArithmetic quiet;
  try {
    try {
      body();
      return nullptr;
    } catch (const std::bad_alloc &) {
      return &outOfMemory;
    } catch (const std::exception &error) {
      return new sphere_error{error.what()};
    }
  } catch (...) {
    return &outOfMemory;
  }
}

template <typename T> T &require(T *pointer, const char *name) {
  if (!pointer)
    throw Error(std::string(name) + " is NULL");
  return *pointer;
}

template <typename T> std::span<T> requireList(T *pointer, size_t count, const char *name) {
  return count == 0 ? std::span<T>() : std::span(&require(pointer, name), count);
}

/// Calls `set` with the two sides of each "key=value" in a list that ends in null, or is null.
template <typename Set> void forEachOption(const char *const *options, Set set) {
  for (; options && *options; ++options) {
    std::string word = *options;
    size_t sign = std::min(word.find('='), word.size());
    set(word.substr(0, sign), word.substr(std::min(sign + 1, word.size())));
  }
}

DLDataType describeType(ElementType element, bool isComplex);
runtime::TensorInfo readType(DLDataType dtype, int ndim, const int64_t *shape,
                             const std::string &role);

inline bool isOnDevice(const DLTensor &tensor) {
  return tensor.device.device_type == kDLCUDA || tensor.device.device_type == kDLCUDAManaged;
}

/// The data of a tensor of type `type`, if kernels can use it as it lies.
void *getDenseData(const DLTensor &tensor, const runtime::TensorInfo &type, const std::string &role,
                   bool onDevice = false);

/// The same for a tensor that must have the type `expected`. `kind` is a word such as "input".
void *bindBuffer(const DLTensor &tensor, const runtime::TensorInfo &expected,
                 const std::string &kind, bool onDevice = false);
std::vector<void *> bindBuffers(std::span<const DLTensor> tensors,
                                const std::vector<runtime::TensorInfo> &expected,
                                const std::string &kind, bool onDevice = false);
/// No output may overlap another tensor, unless it lies exactly on the input that it updates.
void checkOverlaps(const runtime::Signature &signature, std::span<void *const> inputs,
                   std::span<void *const> outputs);
/// Nor may a workspace overlap any tensor.
void checkOverlaps(const runtime::Signature &signature, std::span<void *const> inputs,
                   std::span<void *const> outputs, std::span<std::byte> workspace);

sphere_tensor_info describe(const std::vector<runtime::TensorInfo> &tensors, size_t index);
sphere_shard_info describeShard(const std::vector<runtime::TensorInfo> &tensors, size_t index);

} // namespace sphere::c
