// The gradient of a weight is a small matrix that sums over all points of a field. Its result is
// too small to share among threads, so the sum is split into independent parts instead.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// Rewrites `op` as an `outer_sum` followed by the sum of its parts, and returns the result.
/// Returns null unless `op` sums over many points.
mlir::Value accumulateInTiles(ContractOp op, TargetAttr target);

} // namespace sphere
