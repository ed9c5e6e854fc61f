#pragma once

#include "io/StoredArray.h"

#include "llvm/ADT/StringRef.h"

namespace sphere::files {

bool isNetCdf(llvm::StringRef bytes);

/// A variable on a global grid, with latitude and longitude moved behind its other axes.
/// `variable` may be empty if the file has one field. The array refers to `bytes`, and gives NaN
/// for a missing value. Throws Error.
StoredArray parseNetCdf(llvm::StringRef bytes, const std::string &variable);

} // namespace sphere::files
