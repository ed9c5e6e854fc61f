// A draft is another order for some ops, built beside them so that both orders can be priced. It
// then either takes their place, or vanishes without a trace.

#pragma once

#include "passes/PrimitiveBuilder.h"

#include <functional>

namespace sphere {

class Draft {
public:
  /// New ops go in front of `op`, until `moveTo` says otherwise.
  explicit Draft(mlir::Operation *op) : builder(op) {}
  Draft(const Draft &) = delete;
  Draft &operator=(const Draft &) = delete;
  ~Draft();

  void moveTo(mlir::Operation *op) { builder.setInsertionPoint(op); }

  /// Builds `op` again, on tensors with other axes. Its factors keep their numbers as labels, and
  /// the further labels of the result have their extents in `extents`. Unless `takesAnyOrder(op)`,
  /// the axes that the op acts on must keep their order.
  mlir::Value rebuild(mlir::Operation *op, llvm::ArrayRef<Labelled> operands,
                      llvm::ArrayRef<int64_t> labels, llvm::ArrayRef<int64_t> extents);
  /// Builds a product at the location of `op`. It is a complex one if `parts` is given.
  mlir::Value multiply(mlir::Operation *op, const Labelled &lhs, const Labelled &rhs,
                       llvm::ArrayRef<int64_t> labels, std::optional<int64_t> parts);
  /// Builds `op` again on other operands, with a result of the given shape.
  mlir::Value clone(mlir::Operation *op, mlir::ValueRange operands, llvm::ArrayRef<int64_t> shape);
  /// Transposes `tensor`, unless its labels are `order` already.
  mlir::Value arrange(const Labelled &tensor, llvm::ArrayRef<int64_t> order);
  mlir::Value add(mlir::Value a, mlir::Value b);
  mlir::Value negate(mlir::Value input);

  /// Returns whether all new tensors are within the limits of a graph.
  [[nodiscard]] bool fitsLimits() const;
  /// Replaces the old ops by the new ones, which stay listed.
  void commit();

  llvm::SmallVector<mlir::Operation *> oldOps, newOps;
  /// The results of old ops that other ops use, and the new values that equal them.
  llvm::SmallVector<mlir::Value> oldResults, newResults;

private:
  mlir::Value record(mlir::Value result);

  PrimitiveBuilder builder;
  bool isCommitted = false;
};

/// One way to reorder some ops.
struct Move {
  std::function<void(Draft &)> build;
  /// Says what moved, for `--explain`.
  std::function<std::string()> describe;
};

/// Returns whether `op` names the axes of all its tensors, so that they may come in any order.
bool takesAnyOrder(mlir::Operation *op);
/// Returns the factor of the real and imaginary parts, if `op` is a complex product.
std::optional<int64_t> findParts(mlir::Operation *op);

} // namespace sphere
