#pragma once

#include "tools/sphere-run/CommandLine.h"

namespace sphere::run {

/// Adds to `--shapes` what it leaves open. An input's file says that. An input without a file takes
/// the extents of the others, or else 1. Returns a line for each such guess, and throws Error.
std::string completeShapes(CommandLine &line, llvm::StringRef source);

} // namespace sphere::run
