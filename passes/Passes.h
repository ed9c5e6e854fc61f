#pragma once

#include "dialect/ir/Dialect.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace sphere {

#define GEN_PASS_DECL
#include "passes/Passes.h.inc"

// The two halves of the pipeline, for a manager of modules. The first is the same on every rank.
void buildGlobalPipeline(mlir::OpPassManager &manager, bool forCuda);
void buildLocalPipeline(mlir::OpPassManager &manager, int64_t rank, bool forCuda,
                        std::optional<int64_t> memoryBudget = std::nullopt);

/// Registers each pass and the pipelines for the command line.
void registerPasses();

/// The op whose results `op` writes, or null.
inline mlir::Operation *getWritten(mlir::Operation *op) {
  if (!llvm::isa<KernelOp, StartOp>(op))
    return nullptr;
  bool isPart = op->hasOneUse() && llvm::isa<AssembleOp, WaitOp>(*op->user_begin());
  return isPart ? *op->user_begin() : op;
}

/// A `start` sends from its operands until its `wait`.
inline mlir::ValueRange listRead(mlir::Operation *op) {
  if (auto wait = llvm::dyn_cast<WaitOp>(op))
    return wait.getStart().getInputs();
  return llvm::isa<ReshapeOp>(op) ? mlir::ValueRange() : op->getOperands();
}

/// Whether `value` holds the K features of a stencil, which are not to be stored.
inline bool holdsFeatures(mlir::Value value) {
  auto stencil = value.getDefiningOp<BandedOp>();
  return stencil && !stencil.getSumming();
}

/// The value whose memory `value` shares: itself, unless it is a reshape.
inline mlir::Value getStorage(mlir::Value value) {
  while (auto reshape = value.getDefiningOp<ReshapeOp>())
    value = reshape.getInput();
  return value;
}

} // namespace sphere
