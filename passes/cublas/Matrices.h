// cuBLAS takes matrices, each with one stride for its rows and one for its batch, and is fast only
// if the rows start on multiples of 16 bytes. This file sees a product of labelled tensors as such
// matrices, and builds the copies that convert, pad or reorder the tensors where they are none.

#pragma once

#include "dialect/primitives/ProductLabels.h"
#include "passes/PrimitiveBuilder.h"
#include "passes/algorithms/Roofline.h"

namespace sphere::cublas {

/// Says how cuBLAS holds the factors of a product.
struct Factors {
  Factors(mlir::Operation *product, TargetAttr target);

  /// Returns the number of elements of `element` on whose multiples the rows should start.
  [[nodiscard]] int64_t getUnit(mlir::Type element) const;

  mlir::Type type;
  Rounding precision;
};

/// Gives each label of a product its place in the matrices. The labels of a list make one axis.
struct Arrangement {
  [[nodiscard]] Shape getExtents(llvm::ArrayRef<int64_t> labels) const;
  [[nodiscard]] int64_t count(llvm::ArrayRef<int64_t> labels) const {
    return product(getExtents(labels));
  }
  [[nodiscard]] ProductSize getSize() const {
    return {count(batch), count(rows), count(columns), count(depth)};
  }
  [[nodiscard]] Shape listResultLabels() const;
  /// Lengthens the label that wastes least, until `labels` count a multiple of `unit`.
  void pad(llvm::ArrayRef<int64_t> labels, int64_t unit);
  /// Builds a copy of `padded` that has the axes `order` and the type `element`.
  mlir::Value layOut(PrimitiveBuilder &builder, const Labelled &padded,
                     llvm::ArrayRef<int64_t> order, mlir::Type element) const;

  /// The batch may have summed labels too, whose results are then added up.
  Shape batch, rows, columns, depth;
  /// By label, with the padding.
  Shape extents;
  /// Whether the depth is the contiguous axis of the left operand, and of the right one.
  std::array<bool, 2> isAlongDepth{};
};

/// Says where the matrices of an operand lie, as `gemm` does.
struct Matrices {
  /// Returns those that start at another batch, row and column.
  [[nodiscard]] Matrices from(int64_t batch, int64_t row, int64_t column) const;

  mlir::Value tensor;
  std::array<int64_t, 4> strides;
};

/// One of the two operands of a product, under some arrangement.
class Operand {
public:
  Operand(Labelled source, const Arrangement &arrangement, bool isRhs, mlir::Type factor);

  [[nodiscard]] bool isInPlace() const;
  [[nodiscard]] bool isReordered() const { return order != source.labels; }
  [[nodiscard]] int64_t countBytes() const;

  /// Builds the copy, unless the operand can be read in place.
  [[nodiscard]] Matrices build(PrimitiveBuilder &builder) const;

private:
  [[nodiscard]] std::optional<std::array<int64_t, 4>> findStrides() const;

  Labelled source;
  const Arrangement &arrangement;
  bool isRhs;
  mlir::Type factor;
  /// The labels of the tensor that cuBLAS reads.
  Shape order;
};

/// Returns the tensor of 16 bits that `value` only widens, or null. Its shape may differ.
mlir::Value findNarrowSource(mlir::Value value);

/// Pads `input` with zeros to the extents that `extents` has for its labels.
mlir::Value padTo(PrimitiveBuilder &builder, const Labelled &input,
                  llvm::ArrayRef<int64_t> extents);

/// `width` is the number of columns of the result, of which the product computes the first ones.
mlir::Value multiply(PrimitiveBuilder &builder, const Matrices &lhs, const Matrices &rhs,
                     ProductSize size, int64_t width, mlir::Type element);

mlir::Value assemble(PrimitiveBuilder &builder, llvm::ArrayRef<mlir::Value> pieces, int64_t axis);

/// Takes `padded` back to a result of `shape`, whose axes have the labels 0, 1, ...: it cuts the
/// padding off, and adds up along any other label.
mlir::Value restore(PrimitiveBuilder &builder, Labelled padded, llvm::ArrayRef<int64_t> shape);

} // namespace sphere::cublas
