// A value that the graph returns must be stored, so it would end its kernel. If elementwise ops go
// on from it, as a weight's update does from its moments, one kernel can store all of them.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// Primitives in program order; the last is the root.
using Cluster = llvm::SmallVector<mlir::Operation *>;

void joinReturnedValues(llvm::SmallVector<Cluster> &clusters);

} // namespace sphere
