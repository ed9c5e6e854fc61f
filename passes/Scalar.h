// The region of a `map` consists of scalar ops, which are tedious to create one by one. `Scalar`
// wraps a value with C++ operators, so that a pass can write such a region as a formula.

#pragma once

#include "passes/PrimitiveBuilder.h"

namespace sphere {

struct Scalar {
  using Is = mlir::arith::CmpFPredicate;

  template <typename Op, typename... Others> Scalar apply(Others... others) const {
    return {builder, Op::create(*builder, value, like(others).value...)};
  }
  [[nodiscard]] Scalar like(Scalar other) const { return other; }
  /// Returns `number` as a constant of this value's type.
  [[nodiscard]] Scalar like(double number) const {
    return {builder, builder->scalar(value.getType(), number)};
  }
  template <typename Other> Scalar compare(Is predicate, Other other) const {
    return {builder, mlir::arith::CmpFOp::create(*builder, predicate, value, like(other).value)};
  }
  /// Chooses between two values by this one, which must be the result of a comparison.
  [[nodiscard]] Scalar select(Scalar ifTrue, Scalar ifFalse) const {
    return apply<mlir::arith::SelectOp>(ifTrue, ifFalse);
  }
  /// Returns this value where `condition` holds, and zero elsewhere.
  [[nodiscard]] Scalar where(Scalar condition) const { return condition.select(*this, like(0)); }

  Scalar operator-() const { return apply<mlir::arith::NegFOp>(); }
  Scalar operator+(auto other) const { return apply<mlir::arith::AddFOp>(other); }
  Scalar operator-(auto other) const { return apply<mlir::arith::SubFOp>(other); }
  Scalar operator*(auto other) const { return apply<mlir::arith::MulFOp>(other); }
  Scalar operator/(auto other) const { return apply<mlir::arith::DivFOp>(other); }
  Scalar operator&(Scalar other) const { return apply<mlir::arith::AndIOp>(other); }
  Scalar operator|(Scalar other) const { return apply<mlir::arith::OrIOp>(other); }

  PrimitiveBuilder *builder;
  mlir::Value value;
};

} // namespace sphere
