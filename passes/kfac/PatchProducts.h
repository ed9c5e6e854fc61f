// The input factor of a convolution sums the products of its patches, which are the windows that it
// reads. These functions build that sum without storing a matrix of all patches.

#pragma once

#include "passes/PrimitiveBuilder.h"

namespace sphere {

/// Returns the sum of the products of `lhs` and `rhs`, as [groups, features, features]. Their axes
/// from `first` to `channels` count the groups, and those from there to `end` count the features.
/// All other axes are summed over.
mlir::Value multiplyFeatures(PrimitiveBuilder &builder, mlir::Value lhs, mlir::Value rhs,
                             int64_t first, int64_t channels, int64_t end);

/// Returns the patches that `op` reads from `input`, whose last axes are the convolved ones.
mlir::Value unfoldPatches(PrimitiveBuilder &builder, KfacFactorOp op, mlir::Value input,
                          llvm::ArrayRef<int64_t> taps);

/// Returns the sum of the products of those patches with themselves. Patches overlap, so one
/// product for each lag between their rows can take fewer operations than the plain sum. Returns
/// null where that way does not apply or does not pay.
mlir::Value multiplyPatchesByLag(PrimitiveBuilder &builder, KfacFactorOp op, mlir::Value input);

} // namespace sphere
