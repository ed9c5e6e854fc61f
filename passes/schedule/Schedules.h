// A schedule records the decisions on how a kernel runs, such as the size of its tiles. The back
// ends only follow it, so a user can read those decisions in the IR and change them. Each target
// fills in the schedules that are missing, and checks those that are given.

#pragma once

#include "dialect/analysis/Kernels.h"

namespace sphere {

/// Runs the pass `sphere-schedule`. Afterwards, every kernel that has elements to compute has a
/// schedule that it can follow.
mlir::LogicalResult scheduleKernels(mlir::func::FuncOp function);

namespace cpu {
mlir::LogicalResult schedule(llvm::ArrayRef<KernelOp> kernels, TargetAttr target);
}

namespace cuda {
mlir::LogicalResult schedule(llvm::ArrayRef<KernelOp> kernels);
/// Returns all schedules that `kernel` can follow, with the compiler's choice first.
llvm::SmallVector<KernelScheduleAttr> listSchedules(KernelOp kernel);
} // namespace cuda

} // namespace sphere
