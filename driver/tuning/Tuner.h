// The option `tune` replaces the schedules that the passes chose by faster ones, which it finds by
// timing or in the disk cache. It works on the scheduled kernels, before the plan is written.

#pragma once

#include "dialect/ir/Dialect.h"
#include "driver/Options.h"

namespace sphere::tuning {

/// Called before the passes, so that `tuneKernels` can tell the user's schedules from theirs.
void markGivenSchedules(mlir::func::FuncOp function);

/// It leaves a note for the plan on each generated kernel.
void tuneKernels(mlir::func::FuncOp function, const CompileOptions &options);

} // namespace sphere::tuning
