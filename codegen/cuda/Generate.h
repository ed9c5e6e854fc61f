#pragma once

#include "codegen/plan/EmitPlan.h"
#include "runtime/cuda/Compiler.h"

namespace sphere::cuda {

struct Options {
  runtime::ProductPrecision precision = runtime::ProductPrecision::Full;
  /// For tests: the 64-bit indices of a large tensor, on any.
  bool widensIndices = false;
};

/// The kernel comes from `sphere-fuse` for CUDA. Its source suits every architecture.
mlir::FailureOr<GeneratedStep> generate(KernelOp kernel, const Options &options);

/// The kernel that packs and unpacks the messages of any plan.
std::string getCopyKernel();

/// The files that generated sources include.
std::span<const runtime::cuda::Header> getTemplates();

} // namespace sphere::cuda
