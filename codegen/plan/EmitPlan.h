// The last step of a compile walks the scheduled kernels and the messages of one rank, and writes
// down the plan. Kernels that are equal are found first, so that each is generated once.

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
  /// They follow the operands and the results among the arguments.
  std::vector<tables::Recipe> tables;
  /// The end of the step's summary.
  std::string tiling;
  /// Of the kernel's work that is done.
  double share = 1;
  /// The share of its operands' bytes that it reads.
  double shareRead = 1;
  /// On a GPU: what it does beyond the operations of its primitives, by computing some again.
  double repeatedOperations = 0;
};

struct GeneratedPlan {
  runtime::Plan plan;
  std::vector<GeneratedKernel> kernels;
};

/// Gives the context what the back end of the function's target needs. `emitPlan` calls it.
void loadEmitter(mlir::func::FuncOp function);

/// For a function that has been through the whole pipeline, and the target of its module.
mlir::FailureOr<GeneratedPlan> emitPlan(mlir::func::FuncOp function);

/// Only the distinct kernels, numbered as in the plan. The function needs no planned buffers.
mlir::FailureOr<std::vector<GeneratedKernel>> emitKernels(mlir::func::FuncOp function);

} // namespace sphere
