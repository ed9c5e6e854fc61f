// NOAA's .gtx format for vertical datum grids.

#pragma once

#include "io/StoredArray.h"

#include "llvm/ADT/StringRef.h"

namespace sphere::files {

/// The array refers to `bytes`, and gives NaN for a missing value. Throws Error.
StoredArray parseGtx(llvm::StringRef bytes);

} // namespace sphere::files
