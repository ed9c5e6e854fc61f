#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// Returns whether two ops differ at most in the values of their operands.
bool areAlike(mlir::Operation *a, mlir::Operation *b);

/// Removes unused ops, and merges equal ones. Both would hide how many users a value has, and
/// whether two ops have the same weights.
void removeRedundancy(mlir::Block &body);

} // namespace sphere
