// Many passes replace an op by primitives. This builder lets them say what to compute, mostly by
// giving the axes of each tensor labels as an einsum does, and works out the types and attributes.

#pragma once

#include "dialect/ir/Dialect.h"

#include "mlir/IR/Builders.h"

namespace sphere {

/// Pairs a tensor with a label for each of its axes.
struct Labelled {
  mlir::Value value;
  Shape labels;

  /// Labels each axis with its own position.
  static Labelled inOrder(mlir::Value value) { return {value, countUp(0, getRank(value))}; }
};

/// Builds primitives in front of one op, at its location.
class PrimitiveBuilder : public mlir::ImplicitLocOpBuilder {
public:
  /// Builds the scalar ops of a region, with this builder, from one element of each operand.
  using Body = llvm::function_ref<mlir::Value(mlir::ValueRange)>;

  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  explicit PrimitiveBuilder(mlir::Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op), precision(getPrecision(op)) {}

  /// Returns how far `op` lets the factors of its products be rounded.
  static Rounding getPrecision(mlir::Operation *op);

  /// Builds a `map` of the given shape. The labels of the operands are axes of `shape`. An op of
  /// `body` on values of 16 bits is computed in f32, and its result is rounded.
  mlir::Value map(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<Labelled> operands, Body body);
  /// Builds a `map_reduce`, which evaluates `body` over `domain` and removes the `reduced` axes.
  mlir::Value reduce(Reduction kind, llvm::ArrayRef<int64_t> domain,
                     llvm::ArrayRef<int64_t> reduced, llvm::ArrayRef<Labelled> operands, Body body);
  /// Reduces the elements of `input` themselves, with no formula.
  mlir::Value reduce(Reduction kind, mlir::Value input, llvm::ArrayRef<int64_t> reduced);

  /// Builds a matrix product whose result has the axes `labels`. A label may be any number, and
  /// must appear in at least two of the three lists.
  mlir::Value contract(const Labelled &lhs, const Labelled &rhs, llvm::ArrayRef<int64_t> labels);
  /// The same for complex numbers, whose parts have the label `parts` in all three lists.
  mlir::Value contractComplex(const Labelled &lhs, const Labelled &rhs,
                              llvm::ArrayRef<int64_t> labels, int64_t parts);
  /// Multiplies `factors` and sums over the labels that `labels` lacks, in a `map` or a
  /// `map_reduce`. A label may be any number, and may repeat.
  mlir::Value sumProducts(llvm::ArrayRef<Labelled> factors, llvm::ArrayRef<int64_t> labels);

  /// Builds a `map` that changes nothing, for a value that needs memory of its own.
  mlir::Value copy(mlir::Value input);
  /// Builds a `map` that converts to `element`, unless `input` has that type.
  mlir::Value convert(mlir::Value input, mlir::Type element);
  /// Converts a tensor of 16 bits to f32, and returns any other as it is.
  mlir::Value widen(mlir::Value input) {
    return convert(input, sphere::widen(getElementType(input)));
  }
  /// Converts a scalar of a region from one floating-point type to another.
  mlir::Value convertScalar(mlir::Value input, mlir::Type element);
  /// Splits `axis` into [groups, channels of a group], unless there is one group.
  mlir::Value splitGroups(mlir::Value tensor, int64_t axis, int64_t groups);
  mlir::Value addBias(mlir::Value input, mlir::Value bias, int64_t axis);
  mlir::Value fill(llvm::ArrayRef<int64_t> shape, mlir::Type element, double value);
  mlir::Value reshape(mlir::Value input, llvm::ArrayRef<int64_t> shape);
  /// Swaps the last two axes with the two before them, as in the mask of an `attend`.
  mlir::Value exchangeGrids(mlir::Value input);
  mlir::Value slice(mlir::Value input, int64_t axis, int64_t start, int64_t count);
  mlir::Value gather(mlir::Value input, int64_t axis, mlir::Attribute indices, int64_t count);
  /// Gathers the indices `runs` along `axis`. With a `shift`, the boundaries between shards move by
  /// that much. Without one, they follow the indices if those are a few rising runs, and otherwise
  /// the result is split evenly.
  mlir::Value gather(mlir::Value input, int64_t axis, const IndexRuns &runs,
                     std::optional<int64_t> shift = std::nullopt, double fill = 0);
  mlir::Value table(mlir::Attribute recipe, mlir::Type element);
  mlir::Value constant(llvm::ArrayRef<int64_t> shape, mlir::Type element,
                       llvm::ArrayRef<double> values);
  /// Views `parts` as a complex tensor. While a graph is being decomposed, every complex value is
  /// the result of an `as_complex`, so `asReal` can look through it. Those ops are removed at the
  /// end.
  mlir::Value asComplex(mlir::Value parts);
  static mlir::Value asReal(mlir::Value complex) {
    return complex.getDefiningOp<AsComplexOp>().getInput();
  }
  mlir::Value scalar(mlir::Type element, double value);

  /// What `contract` gives its products. It starts as that of the op that the builder is made at.
  Rounding precision = Rounding::Full;

private:
  void widenArithmetic(mlir::Block &block);
  mlir::Type buildRegion(mlir::Region &region, llvm::ArrayRef<Labelled> operands, Body body);
  mlir::ArrayAttr getAxisLists(llvm::ArrayRef<Labelled> operands);
};

/// Gives each use of `op` but one a copy of its own, which can then fuse into that user.
void repeatForEachUse(mlir::Operation *op);

} // namespace sphere
