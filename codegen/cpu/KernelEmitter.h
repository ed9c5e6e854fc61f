#pragma once

#include "dialect/ir/Dialect.h"
#include "passes/schedule/cpu/Target.h"

namespace sphere::cpu {

/// A kernel in the vector, arith, scf and llvm dialects, with what the plan needs to know of it.
/// It takes the kernel op's operands, then its result, then the tables.
struct EmittedKernel {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<tables::Recipe> tables;
  Shape tile;
  int64_t itemCount;
  int64_t scratchBytes;
  /// Of the tiles that are not skipped.
  double share;
};

/// Reports what the passes should have removed from a kernel, and `emitKernel` cannot generate.
mlir::LogicalResult verifyEmittable(KernelOp kernel);

EmittedKernel emitKernel(KernelOp kernel, const Target &target);

} // namespace sphere::cpu
