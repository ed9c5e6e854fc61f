// A value that the graph returns must be stored, so it would normally end its kernel. But
// elementwise ops may go on from it, as the update of a weight goes on from Adam's moments. One
// kernel with several results can then compute and store them all.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// A cluster lists the primitives of one kernel in program order. The last gives the main result.
using Cluster = llvm::SmallVector<mlir::Operation *>;

/// Merges each elementwise cluster whose value the graph returns into one that reads that value.
void joinReturnedValues(llvm::SmallVector<Cluster> &clusters);

/// Merges the copies of equal parts of a costly op's result into that op's cluster, if nothing else
/// reads the result. It is then never stored whole.
void joinParts(llvm::SmallVector<Cluster> &clusters);

} // namespace sphere
