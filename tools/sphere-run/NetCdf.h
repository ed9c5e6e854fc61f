#pragma once

#include "tools/sphere-run/InputFile.h"

namespace sphere::run {

bool isNetCdf(llvm::StringRef bytes);

/// A variable that ends in latitude and longitude, turned to run from the north and from longitude
/// 0. `variable` may be empty if the file has one field. Throws Error.
StoredArray parseNetCdf(llvm::StringRef bytes, const std::string &variable);

} // namespace sphere::run
