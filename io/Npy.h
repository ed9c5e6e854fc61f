// NumPy's .npy format.

#pragma once

#include "io/StoredArray.h"
#include "runtime/plan/Plan.h"

#include "llvm/ADT/StringRef.h"

namespace sphere::files {

inline constexpr llvm::StringLiteral kNpyMagic = "\x93NUMPY";

/// Reads every numeric type, in either byte order and either axis order. The array refers to
/// `bytes`. Throws Error.
StoredArray parseNpy(llvm::StringRef bytes);

/// What precedes the tensor's bytes in its file.
std::string makeNpyHeader(const runtime::TensorInfo &tensor);

} // namespace sphere::files
