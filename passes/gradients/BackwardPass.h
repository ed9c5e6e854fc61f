#pragma once

#include "passes/Passes.h"
#include "passes/PrimitiveBuilder.h"

namespace sphere {

/// Builds one backward pass, over the ops in front of the place where it goes.
class BackwardPass {
public:
  struct Settings {
    TargetAttr target;
    Checkpointing checkpointing;
    /// Of the `gradient` op that asks for the pass.
    mlir::Location request;
  };

  /// The pass goes in front of `end`. `addCheckpoints` must have prepared its loops.
  BackwardPass(mlir::Operation *end, const Settings &settings)
      : end(end), builder(end), settings(settings) {}

  /// Adds a term to the cotangent of `output`.
  void seed(mlir::Value output, mlir::Value term) { terms[output].push_back(term); }
  /// Returns the cotangent of each variable, or null where that is zero.
  mlir::FailureOr<llvm::SmallVector<mlir::Value>> run(mlir::ValueRange variables);

private:
  mlir::Value getCotangent(mlir::Value value);
  mlir::LogicalResult visit(mlir::Operation *op);
  mlir::LogicalResult visitLoop(LoopOp loop);

  mlir::Operation *end;
  PrimitiveBuilder builder;
  Settings settings;
  ValueSet dependent;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Value>> terms;
};

} // namespace sphere
