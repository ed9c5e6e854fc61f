#pragma once

#include "dialect/Dialect.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace sphere {

#define GEN_PASS_DECL
#include "passes/Passes.h.inc"

/// Adds every pass, in order, to a manager of modules.
void buildPipeline(mlir::OpPassManager &manager);

/// Registers each pass and `--sphere-pipeline` for the command line.
void registerPasses();

/// The value whose memory `value` shares: itself, unless it is a reshape.
inline mlir::Value getStorage(mlir::Value value) {
  while (auto reshape = value.getDefiningOp<ReshapeOp>())
    value = reshape.getInput();
  return value;
}

} // namespace sphere
