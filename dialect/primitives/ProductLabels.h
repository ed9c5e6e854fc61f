#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// The labels of a contraction by their role, each list in the order in which it is flattened.
struct ProductLabels {
  explicit ProductLabels(ContractOp op);
  /// The label of the real and imaginary parts is in no list.
  explicit ProductLabels(ComplexContractOp op);
  /// Rows and columns are in the order of their operands, so they correspond if it is symmetric.
  explicit ProductLabels(OuterSumOp op);

  [[nodiscard]] Shape getExtents(llvm::ArrayRef<int64_t> labels) const;
  [[nodiscard]] int64_t count(llvm::ArrayRef<int64_t> labels) const {
    return mlir::ShapedType::getNumElements(getExtents(labels));
  }

  /// `parts` is the label 0 of an `outer_sum`.
  Shape batch, rows, columns, depth, parts;
  /// By label.
  Shape extents;

private:
  template <typename Op> void assignRoles(Op op);
};

/// Checks the labels of a product of two operands, whose result has the labels 0, 1, ...
mlir::LogicalResult verifyProductLabels(mlir::Operation *op, llvm::ArrayRef<int64_t> lhs,
                                        llvm::ArrayRef<int64_t> rhs);

} // namespace sphere
