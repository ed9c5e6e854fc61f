// A program whose plan and machine code come from a saved file. Failures throw Error.

#pragma once

#include "runtime/Program.h"
#include "runtime/saved/SavedFile.h"

namespace sphere::saved {

/// Whether the plans and the code in `file` are for this runtime.
bool isCurrent(const SavedFile &file);

/// Refuses a file of another version, or for other ranks than the communicator's. The processor is
/// checked when the program is loaded. Without a communicator, the plan is that of `plannedRank`.
std::unique_ptr<Program> openProgram(const std::shared_ptr<const SavedFile> &file,
                                     const runtime::LoadOptions &options, int64_t plannedRank = 0);

} // namespace sphere::saved
