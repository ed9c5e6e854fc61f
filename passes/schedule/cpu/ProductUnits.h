// A narrow product reads its factors where they lie. A wide one first packs them into panels, in
// the type and the order that the fastest permitted instructions want. The passes and the back end
// ask this file which it is.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere::cpu {

/// The instructions that multiply packed panels.
enum class ProductUnit : uint8_t {
  /// Fused multiply-adds on the factors as they are.
  Exact,
  /// `vdpbf16ps`, on pairs of bf16.
  Pairs,
  /// AMX, on tiles of bf16.
  Tiles,
  /// AMX, with each factor as the sum of two bf16 numbers. It takes three products.
  SplitTiles,
};

/// Returns the unit for a product in a kernel of `lanes`, or nothing if it is not packed.
std::optional<ProductUnit> choosePackedUnit(mlir::Operation *op, TargetAttr target, int64_t lanes);

/// Returns whether the unit rounds each factor to one bf16.
inline bool roundsToBf16(ProductUnit unit) {
  return unit == ProductUnit::Pairs || unit == ProductUnit::Tiles;
}

/// Says for `--explain` how a product is computed. It is empty for a plain one that is not packed.
std::string describeUnit(mlir::Operation *op, TargetAttr target, int64_t lanes);

/// How many vectors of columns should meet each panel of the left factor.
inline constexpr int64_t kPackedVectors = 12;

} // namespace sphere::cpu
