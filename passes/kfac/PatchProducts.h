#pragma once

#include "passes/PrimitiveBuilder.h"

namespace sphere {

/// The sum of the products of `lhs` and `rhs`, as [groups, features, features]. Their axes from
/// `first` to `channels` count the groups, those from there to `end` the features, and all others
/// are summed.
mlir::Value multiplyFeatures(PrimitiveBuilder &builder, mlir::Value lhs, mlir::Value rhs,
                             int64_t first, int64_t channels, int64_t end);

/// The patches that `op` reads from `input`, whose last axes are those of its kernel.
mlir::Value unfoldPatches(PrimitiveBuilder &builder, KfacFactorOp op, mlir::Value input,
                          llvm::ArrayRef<int64_t> taps);

/// The sum of the products of those patches with themselves, by a way that takes fewer operations;
/// or null if there is none.
mlir::Value multiplyPatchesByLag(PrimitiveBuilder &builder, KfacFactorOp op, mlir::Value input);

} // namespace sphere
