#pragma once

#include "dialect/ir/Dialect.h"
#include "runtime/plan/Plan.h"

namespace sphere {

struct GeneratedKernel {
  /// For a CPU only.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// The printed module, or CUDA source: equal texts are equal kernels.
  std::string text;
};

/// What a back end makes of a kernel op.
struct GeneratedStep {
  GeneratedKernel kernel;
  /// With its launch or its library call, and the back end's notes.
  runtime::Step step{};
  /// They follow the operands and the result among the arguments.
  std::vector<tables::Recipe> tables;
  /// The end of the step's summary.
  std::string tiling;
  /// Of the kernel's work that is done.
  double share = 1;
};

using KernelGenerator = llvm::function_ref<mlir::FailureOr<GeneratedStep>(KernelOp)>;

struct GeneratedPlan {
  runtime::Plan plan;
  std::vector<GeneratedKernel> kernels;
};

/// Generates the kernels of a function that has been through the whole pipeline.
mlir::FailureOr<GeneratedPlan> emitPlan(mlir::func::FuncOp function, KernelGenerator generate);

} // namespace sphere
