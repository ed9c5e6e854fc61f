// What the elementary functions on vectors are built from. Their polynomials are fitted here, in
// long double, so there are no tables of coefficients to trust.

#pragma once

#include "codegen/cpu/builder/Builder.h"

namespace sphere::cpu {

/// Arithmetic on vectors of f32 or f64, and on their bits.
class Approximation {
public:
  using Real = long double;
  using Value = mlir::Value;
  using Is = mlir::arith::CmpFPredicate;

  struct Rounded {
    Value value, integer;
  };
  /// exp(x) = 2^power (1 + expm1).
  struct Reduced {
    Value power, expm1;
  };

  Approximation(Builder &b, mlir::Type element)
      : b(b), element(element), isSingle(element.isF32()),
        integer(b.getIntegerType(element.getIntOrFloatBitWidth())),
        fractionBits(isSingle ? 23 : 52), bias(isSingle ? 127 : 1023) {}

  /// The coefficients, in powers of x - centre, of the interpolant at Chebyshev nodes.
  static std::vector<Real> fitPolynomial(Real (*function)(Real), Real low, Real high, Real centre,
                                         int degree);
  /// The leading `bits` of `value`: its product with a small integer is exact.
  static double keepBits(double value, int bits);
  Value keepBits(Value v, int bits);

  Value constant(double value) { return b.splat(element, value); }
  Value toBits(Value v);
  Value toFloat(Value v);
  Value abs(Value v);
  Value copySign(Value size, Value sign);
  Value divide(Value x, Value y) { return mlir::arith::DivFOp::create(b, x, y); }
  Value select(Value condition, Value ifTrue, Value ifFalse) {
    return mlir::arith::SelectOp::create(b, condition, ifTrue, ifFalse);
  }
  Value compare(Is predicate, Value v, double bound) {
    return mlir::arith::CmpFOp::create(b, predicate, v, constant(bound));
  }
  // A NaN passes through both.
  Value atMost(Value v, double bound) {
    return select(compare(Is::OGT, v, bound), constant(bound), v);
  }
  Value atLeast(Value v, double bound) {
    return select(compare(Is::OLT, v, bound), constant(bound), v);
  }

  Value evaluate(llvm::ArrayRef<Real> coefficients, Value at);
  Rounded round(Value v);
  Value getPowerOfTwo(Value power);
  /// v 2^power, which overflows and underflows as it should.
  Value scale(Value v, Value power);

  /// (expm1(r) - r) / r², for r within half of log 2.
  Value getExpCurvature(Value r, int degree);
  Value expm1NearZero(Value r);
  Reduced reduceExponent(Value v);
  /// exp(v) in half the instructions of `math.exp`, for the weights of a softmax, which never
  /// overflow. It gives 0 a little above the denormals, which would slow products down.
  Value quickExp(Value v);
  /// log 2 in two pieces, of which the first has exact products with any exponent.
  [[nodiscard]] std::array<double, 2> splitLogOfTwo() const;

  Builder &b;
  mlir::Type element;
  bool isSingle;
  mlir::Type integer;
  int fractionBits, bias;
};

} // namespace sphere::cpu
