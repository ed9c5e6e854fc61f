// NumPy's .npy format.

#pragma once

#include "tools/sphere-run/InputFile.h"

namespace sphere::run {

inline constexpr llvm::StringLiteral kNpyMagic = "\x93NUMPY";

/// Reads floats, integers and booleans, in either byte order and either axis order. Throws Error.
StoredArray parseNpy(llvm::StringRef bytes);

/// What precedes the tensor's bytes in its file.
std::string makeNpyHeader(const runtime::TensorInfo &tensor);

} // namespace sphere::run
