// The CUDA back end writes a struct that specialises one of the templates in kernels/. The source
// suits every architecture.

#pragma once

#include "codegen/plan/EmitPlan.h"
#include "runtime/cuda/Compiler.h"

namespace sphere::cuda {

/// `kernel` has a schedule that has been checked.
mlir::FailureOr<GeneratedStep> generate(KernelOp kernel, TargetAttr target);

/// The interfaces that `generate` needs.
void registerEmitter(mlir::DialectRegistry &registry);

/// The kernel that packs and unpacks the messages of any plan.
std::string getCopyKernel();

/// The files that generated sources include.
std::span<const runtime::cuda::Header> getTemplates();

} // namespace sphere::cuda
