// An op that moves takes in the ops beside it one by one, as far as it commutes with them. Those
// form its cone. One step is often dearer than several, so it is tried at each depth of the cone.

#pragma once

#include "passes/algebra/Prices.h"

namespace sphere {

inline constexpr size_t kDeepestCone = 32;

/// Lists the ways to move a mix, a slice, a broadcast or a reduction ahead of its producers, or
/// behind its users.
void listMovesAlongAxes(mlir::Operation *op, const Prices &prices,
                        llvm::SmallVectorImpl<Move> &moves);
/// Lists the ways to add two terms of the sum `op` before the linear ops that both went through.
void listMovesOfSum(mlir::Operation *op, TargetAttr target, llvm::SmallVectorImpl<Move> &moves);

/// Returns whether `op` is a primitive that may be built again elsewhere.
bool canRebuild(mlir::Operation *op);
/// Returns whether a sum or a mix may pass from the result of `op` to its marked operands.
bool passesSums(mlir::Operation *op, llvm::ArrayRef<bool> marks, TargetAttr target);
/// Returns whether `op` costs something even after fusion. Only then is it worth moving past it.
bool isWorthPassing(mlir::Operation *op);

/// Names `op` and its line.
std::string describeOp(mlir::Operation *op);
/// Names those of `ops` that are worth passing, in the order of the program.
std::string describeOps(llvm::ArrayRef<mlir::Operation *> ops);

} // namespace sphere
