#pragma once

#include "dialect/ir/Dialect.h"

#include "mlir/IR/Builders.h"

namespace sphere {

/// A tensor with a label for each axis.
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
  explicit PrimitiveBuilder(mlir::Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}

  /// The labels of the operands are axes of `shape`.
  mlir::Value map(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<Labelled> operands, Body body);
  mlir::Value reduce(Reduction kind, llvm::ArrayRef<int64_t> domain,
                     llvm::ArrayRef<int64_t> reduced, llvm::ArrayRef<Labelled> operands, Body body);
  /// Reduces the elements themselves.
  mlir::Value reduce(Reduction kind, mlir::Value input, llvm::ArrayRef<int64_t> reduced);

  /// Labels are any numbers, each in at least two of the three lists.
  mlir::Value contract(const Labelled &lhs, const Labelled &rhs, llvm::ArrayRef<int64_t> labels);
  /// The sum of the products of `factors` over the labels that `labels` lacks, as a `map` or a
  /// `map_reduce`. Labels are any numbers, and may repeat.
  mlir::Value sumProducts(llvm::ArrayRef<Labelled> factors, llvm::ArrayRef<int64_t> labels);

  /// A map that changes nothing, for a value that needs memory of its own.
  mlir::Value copy(mlir::Value input);
  /// Splits `axis` into [groups, channels of a group], unless there is one group.
  mlir::Value splitGroups(mlir::Value tensor, int64_t axis, int64_t groups);
  mlir::Value addBias(mlir::Value input, mlir::Value bias, int64_t axis);
  mlir::Value fill(llvm::ArrayRef<int64_t> shape, mlir::Type element, double value);
  mlir::Value reshape(mlir::Value input, llvm::ArrayRef<int64_t> shape);
  mlir::Value gather(mlir::Value input, int64_t axis, mlir::Attribute indices, int64_t count);
  /// Without a `shift`, shards follow a few runs that rise, and are otherwise even.
  mlir::Value gather(mlir::Value input, int64_t axis, const IndexRuns &runs,
                     std::optional<int64_t> shift = std::nullopt, double fill = 0);
  mlir::Value table(mlir::Attribute recipe, mlir::Type element);
  mlir::Value constant(llvm::ArrayRef<int64_t> shape, mlir::Type element,
                       llvm::ArrayRef<double> values);
  /// While a graph is decomposed, every complex value is an `as_complex`, which the end removes.
  mlir::Value asComplex(mlir::Value parts);
  static mlir::Value asReal(mlir::Value complex) {
    return complex.getDefiningOp<AsComplexOp>().getInput();
  }
  mlir::Value scalar(mlir::Type element, double value);

private:
  mlir::Type buildRegion(mlir::Region &region, llvm::ArrayRef<Labelled> operands, Body body);
  mlir::ArrayAttr getAxisLists(llvm::ArrayRef<Labelled> operands);
};

} // namespace sphere
