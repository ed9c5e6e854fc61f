// The body of a loop is a graph of its own, inside the one that holds the loop. These functions
// list such graphs, and follow values through them.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// The trips of a loop, times those of all loops around it, are at most this.
inline constexpr int64_t kMaxTrips = int64_t(1) << 31;

/// Returns the bodies of all loops in `function`, each before the one around it, and then itself.
llvm::SmallVector<mlir::func::FuncOp> listGraphs(mlir::func::FuncOp function);

/// Returns the ops of one kind in `function` and in its loops, in program order.
template <typename Op> llvm::SmallVector<Op> listOps(mlir::func::FuncOp function) {
  llvm::SmallVector<Op> ops;
  function.walk([&](Op op) { ops.push_back(op); });
  return ops;
}

inline bool isLoopBody(mlir::func::FuncOp function) {
  return llvm::isa_and_present<LoopOp>(function->getParentOp());
}

/// Returns how often `op` runs in one run of the whole graph.
int64_t countRepeats(mlir::Operation *op);

using ValueSet = llvm::DenseSet<mlir::Value>;

// The next two look into loops, and add the values there too. A result of a loop depends only on
// the operands that reach it in some number of trips.

/// Adds the results of `op` that depend on `values`, if they can have a derivative.
void addDependents(mlir::Operation *op, ValueSet &values);
/// Adds the operands of `op` that `values` depend on, or that other ranks need.
void addSources(mlir::Operation *op, ValueSet &values);

} // namespace sphere
