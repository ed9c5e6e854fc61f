#pragma once

#include "driver/Options.h"

namespace sphere {

/// Returns the fastest way in which the backward passes of the graph's loops fit the memory budget,
/// or the default if there is no budget. All ranks get the same, since it changes their messages.
Checkpointing chooseCheckpointing(mlir::ModuleOp module, const CompileOptions &options);

} // namespace sphere
