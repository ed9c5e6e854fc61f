// The passes take a graph from model ops to the scheduled kernels of one rank. Passes.td describes
// each of them.

#pragma once

#include "dialect/analysis/Kernels.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace sphere {

#define GEN_PASS_DECL
#include "passes/Passes.h.inc"

// The parts of the pipeline, for a manager of modules. The first is the same on every rank.
void buildGlobalPipeline(mlir::OpPassManager &manager);
void buildRankPipeline(mlir::OpPassManager &manager, int64_t rank);
void buildKernelPipeline(mlir::OpPassManager &manager,
                         std::optional<int64_t> memoryBudget = std::nullopt);

/// Registers each pass and the pipelines for the command line.
void registerPasses();

/// That of the module around `op`. Without one, it is this processor, or any GPU if a pass was
/// given its option `cuda`.
TargetAttr getTarget(mlir::Operation *op, bool defaultsToCuda = false);

/// A `start` sends from its operands until its `wait`.
inline mlir::ValueRange listRead(mlir::Operation *op) {
  if (auto wait = llvm::dyn_cast<WaitOp>(op))
    return wait.getStart().getInputs();
  return isAlias(op) ? mlir::ValueRange() : op->getOperands();
}

} // namespace sphere
