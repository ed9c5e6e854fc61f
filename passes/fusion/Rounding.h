#pragma once

#include "passes/PrimitiveBuilder.h"

namespace sphere {

/// Returns how far `product` and the target together let its factors be rounded. A product with a
/// table or a constant is part of a transform, which the target keeps above bf16.
inline Rounding findPermittedRounding(mlir::Operation *product, TargetAttr target) {
  bool isTransform = llvm::any_of(product->getOperands(), [](mlir::Value operand) {
    return llvm::isa_and_present<TableOp, mlir::arith::ConstantOp>(
        getStorage(operand).getDefiningOp());
  });
  return std::max(PrimitiveBuilder::getPrecision(product),
                  std::min(target.getPrecision(), isTransform ? Rounding::Tf32 : Rounding::Bf16));
}

} // namespace sphere
