// NOAA's .gtx format for vertical datum grids.

#pragma once

#include "tools/sphere-run/InputFile.h"

namespace sphere::run {

/// Reads a global grid with both poles, turned so that rows run from north to south and columns
/// east from longitude 0. A repeated last column is dropped. Throws Error.
StoredArray parseGtx(llvm::StringRef bytes);

} // namespace sphere::run
