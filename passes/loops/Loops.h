// What the passes do to loops as a whole. All else they do to a loop's body as to any graph.

#pragma once

#include "dialect/loops/Loops.h"

namespace sphere {

/// Returns whether `function` has ops that `lowerControlFlow` replaces or refuses.
bool hasControlFlow(mlir::func::FuncOp function);
/// Inlines the calls of `function`, and turns each `scf.for` into a `sphere.loop`. It only reads
/// the functions that are called.
mlir::LogicalResult lowerControlFlow(mlir::func::FuncOp function);
/// Does that for each entry point of `module`, and removes the other functions.
mlir::LogicalResult lowerControlFlow(mlir::ModuleOp module);
/// Returns the functions of `module`, without those that only serve other functions.
llvm::SmallVector<mlir::func::FuncOp> listEntryPoints(mlir::ModuleOp module);

// The next three work on the loops that stand directly in `graph`, and return whether they changed
// any.

/// Removes what the results of `graph` do not depend on, also from the loops inside its loops.
bool pruneLoops(mlir::func::FuncOp graph);
/// Makes one loop of two if the second goes through what the first has stacked, in the same order.
bool joinLoops(mlir::func::FuncOp graph);
/// Moves what is the same in every trip in front of its loop.
bool hoistInvariants(mlir::func::FuncOp graph);

} // namespace sphere
