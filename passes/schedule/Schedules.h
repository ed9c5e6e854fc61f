// A schedule holds every decision on how a kernel runs, so the emitters choose nothing that it
// names. A target fills in the schedules that are missing, and checks those that are given.

#pragma once

#include "dialect/analysis/Kernels.h"

namespace sphere {

/// The pass `sphere-schedule`. Afterwards every kernel with elements has a schedule that it can
/// follow.
mlir::LogicalResult scheduleKernels(mlir::func::FuncOp function);

namespace cpu {
mlir::LogicalResult schedule(llvm::ArrayRef<KernelOp> kernels, TargetAttr target);
}

namespace cuda {
mlir::LogicalResult schedule(llvm::ArrayRef<KernelOp> kernels);
}

} // namespace sphere
