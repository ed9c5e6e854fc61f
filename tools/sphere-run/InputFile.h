#pragma once

#include "runtime/Plan.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/MemoryBuffer.h"

#include <functional>

namespace sphere::run {

/// An array as a file holds it.
struct StoredArray {
  std::vector<int64_t> shape;
  /// The element at a row-major position. It refers to the file's bytes.
  std::function<double(int64_t)> at;
};

/// Throws Error, naming the file and the cause.
std::unique_ptr<llvm::MemoryBuffer> readFile(const std::string &path);

/// Fills `data` from a `.npy` or `.gtx` file whose shape is the tensor's, give or take leading
/// ones.
void readInput(const std::string &path, const runtime::TensorInfo &tensor, void *data);

} // namespace sphere::run
