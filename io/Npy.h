// NumPy's .npy format.

#pragma once

#include "io/GrowingFile.h"
#include "io/StoredArray.h"
#include "runtime/plan/Plan.h"

#include "llvm/ADT/StringRef.h"

namespace sphere::files {

inline constexpr llvm::StringLiteral kNpyMagic = "\x93NUMPY";

/// Reads every numeric type, in either byte order and either axis order. The array refers to
/// `bytes`. Throws Error.
StoredArray parseNpy(llvm::StringRef bytes);

/// What precedes the tensor's bytes in its file. It is padded to `leastBytes`.
std::string makeNpyHeader(const runtime::TensorInfo &tensor, size_t leastBytes = 0);

/// A file for up to `steps` tensors along a new first axis. A pipe cannot take back its header, so
/// there it announces all of them.
std::unique_ptr<GrowingFile> growNpy(const std::filesystem::path &path,
                                     const runtime::TensorInfo &tensor, int64_t steps);

} // namespace sphere::files
