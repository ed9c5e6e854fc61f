#pragma once

#include "runtime/Plan.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/MemoryBuffer.h"

#include <functional>

namespace sphere::run {

/// An array as a file holds it.
struct StoredArray {
  std::vector<int64_t> shape;
  /// The element at a row-major position. It refers to the file's bytes. A complex element
  /// takes two positions.
  std::function<double(int64_t)> at;
  bool isComplex = false;
};

/// Throws Error, naming the file and the cause.
std::unique_ptr<llvm::MemoryBuffer> readFile(const std::string &path);

// Both fill one rank's part. Of the terms of a partial sum, the first gets the values and the
// others are left as they are.

/// From a `.npy`, `.gtx` or NetCDF file, the last as `FILE:VARIABLE`, whose shape is the global
/// one, give or take leading ones.
void readInput(const std::string &path, const runtime::TensorInfo &tensor, void *data);

/// With standard normal numbers that depend only on the seed, the argument and the global position.
void fillNormal(const runtime::TensorInfo &tensor, void *data, uint64_t seed, uint64_t argument);

} // namespace sphere::run
