#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// `op` as an `outer_sum` and the sum of its parts; null unless it sums over many points.
mlir::Value accumulateInTiles(ContractOp op, TargetAttr target);

} // namespace sphere
