// A wide DISCO layer stores its features for a slab of rings at a time, in the precision of the
// product, and cuBLAS multiplies them. So each feature is computed once, however many channels take
// it, and the workspace holds one slab. The points of a slab are the columns of the mix, and the
// depth of the gradient of its weights.

#pragma once

#include "passes/cublas/Choice.h"
#include "passes/cublas/Matrices.h"

namespace sphere::cublas {

/// A product that either mixes the features of a stencil, or sums them over all points.
class FeatureProduct {
public:
  /// Returns nothing if `op` is neither.
  static std::optional<FeatureProduct> plan(ContractOp op, TargetAttr target);

  /// Gives the uses of `products`, which take one stencil, to calls of cuBLAS in front of the
  /// first. The features of a slab take at most `slabBytes`, unless that would make very many
  /// slabs.
  static void replace(llvm::ArrayRef<FeatureProduct> products, int64_t slabBytes);

  [[nodiscard]] Choice getChoice() const;

  [[nodiscard]] BandedOp getStencil() const { return features.value.getDefiningOp<BandedOp>(); }
  /// Returns the operand that is not the features.
  [[nodiscard]] mlir::Value getOther() const { return other.value; }

private:
  FeatureProduct(ContractOp op, unsigned operand, TargetAttr target);

  bool arrange();
  [[nodiscard]] int64_t getRingLabel() const;
  [[nodiscard]] mlir::Value multiplySlab(PrimitiveBuilder &builder, mlir::Value slab,
                                         Interval rings, const Matrices &whole) const;
  [[nodiscard]] mlir::Value join(PrimitiveBuilder &builder,
                                 llvm::ArrayRef<mlir::Value> pieces) const;

  mutable ContractOp op;
  Roofline roofline;
  Factors factors;
  Labelled features, other;
  /// If it does, the features are the right operand of cuBLAS, and otherwise the left one.
  bool mixes = false;
  Arrangement arrangement;
};

} // namespace sphere::cublas
