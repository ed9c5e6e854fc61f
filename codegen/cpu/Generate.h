// The CPU back end writes a kernel in the vector, arith, scf and llvm dialects. Its function takes
// the kernel op's operands, then its results, then the tables.

#pragma once

#include "codegen/plan/EmitPlan.h"

namespace sphere::cpu {

/// `kernel` has a schedule that has been checked.
mlir::FailureOr<GeneratedStep> generate(KernelOp kernel, TargetAttr target);

/// The dialects and interfaces that `generate` needs.
void registerEmitter(mlir::DialectRegistry &registry);

/// Offers `--sphere-lower-kernels` on the command line.
void registerLowerKernels();

} // namespace sphere::cpu
