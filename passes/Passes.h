// The passes take a graph from model ops to the scheduled kernels of one rank. Passes.td describes
// each of them.

#pragma once

#include "dialect/analysis/Kernels.h"
#include "dialect/loops/Loops.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace sphere {

enum class ProductForm : uint8_t { Best, Library, Fused };

/// A slab of this size keeps cuBLAS busy for several waves of blocks.
inline constexpr int64_t kSlabBytes = int64_t(512) << 20;

/// On a product, this boolean overrules the form that `sphere-call-cublas` would choose.
inline constexpr llvm::StringLiteral kUsesCublasAttr = "uses_cublas";

/// A backward pass nests a loop at most this deeply, in order to hold fewer checkpoints.
inline constexpr int64_t kMostCheckpointLevels = 6;

/// What a loop keeps for its backward pass. The options of `sphere-differentiate` explain both.
struct Checkpointing {
  int64_t levels = 0;
  bool stacksResults = false;
};

#define GEN_PASS_DECL
#include "passes/Passes.h.inc"

// The pipeline has three parts, which run in this order. Each takes a pass manager for modules.

/// Adds the passes from model ops to primitives and collectives, which are the same on every rank.
void buildGlobalPipeline(mlir::OpPassManager &manager, Checkpointing checkpointing = {});
/// Adds the passes that cut the program of one rank out of the program of all.
void buildRankPipeline(mlir::OpPassManager &manager, int64_t rank, int64_t chunks = 0);
/// Adds the passes that group primitives into kernels, schedule them and plan their memory.
void buildKernelPipeline(mlir::OpPassManager &manager,
                         std::optional<int64_t> memoryBudget = std::nullopt,
                         const CallCublasOptions &products = {});

/// Registers each pass and the pipelines for the command line.
void registerPasses();

/// Returns the target of the module around `op`. If the module has none, the target is this
/// processor, or any GPU if the pass was given its option `cuda`.
TargetAttr getTarget(mlir::Operation *op, bool defaultsToCuda = false);

/// Returns the values whose memory `op` reads. A `wait` counts as reading the operands of its
/// `start`, because messages are sent from them until then.
inline mlir::ValueRange listRead(mlir::Operation *op) {
  if (auto wait = llvm::dyn_cast<WaitOp>(op))
    return wait.getStart().getInputs();
  return isAlias(op) ? mlir::ValueRange() : op->getOperands();
}

} // namespace sphere
