#pragma once

#include "io/StoredArray.h"

#include "llvm/ADT/StringRef.h"

namespace sphere::files {

bool isNetCdf(llvm::StringRef bytes);

/// A variable on a global grid, with the axes of that grid moved behind its others. A result of
/// sphere that is no field, and a list of numbers, come as they are stored. `variable` may be empty
/// if the file has one field. The array refers to `bytes`, and gives NaN for a missing value.
/// Throws Error.
StoredArray parseNetCdf(llvm::StringRef bytes, const std::string &variable,
                        const std::optional<tables::Grid> &stated);

} // namespace sphere::files
