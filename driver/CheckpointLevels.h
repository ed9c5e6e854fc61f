#pragma once

#include "driver/Options.h"

namespace sphere {

/// Returns the fewest levels of checkpoints with which the backward passes of the graph's loops fit
/// the memory budget. Without a budget or such a loop it returns 0, which leaves the choice to each
/// loop. All ranks get the same number, since it changes their messages.
int64_t chooseCheckpointLevels(mlir::ModuleOp module, const CompileOptions &options);

} // namespace sphere
