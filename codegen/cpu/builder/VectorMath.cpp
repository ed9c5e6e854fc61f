// exp, tanh, erf, sin and cos on vectors of f32 and f64, to a few units in the last place. Their
// polynomials are fitted here, in long double, so there are no tables of coefficients to trust.

#include "codegen/cpu/builder/VectorMath.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>
#include <span>

using namespace mlir;

namespace sphere::cpu {
namespace {

using Real = long double;

/// The coefficients, in powers of x - centre, of the interpolant at Chebyshev nodes.
std::vector<Real> fitPolynomial(Real (*function)(Real), Real low, Real high, Real centre,
                                int degree) {
  std::vector<Real> nodes;
  std::vector<Real> differences;
  for (int i = 0; i <= degree; ++i) {
    Real angle = std::numbers::pi_v<Real> * (Real(i) + 0.5L) / Real(degree + 1);
    nodes.push_back((low + high) / 2 + (high - low) / 2 * std::cos(angle));
    differences.push_back(function(nodes.back()));
  }
  for (int order = 1; order <= degree; ++order)
    for (int i = degree; i >= order; --i)
      differences[i] = (differences[i] - differences[i - 1]) / (nodes[i] - nodes[i - order]);
  std::vector<Real> coefficients(degree + 1);
  for (int i = degree; i >= 0; --i)
    for (int power = degree; power >= 0; --power)
      coefficients[power] = (power > 0 ? coefficients[power - 1] : differences[i]) -
                            (nodes[i] - centre) * coefficients[power];
  return coefficients;
}

/// The leading `bits` of `value`: its product with a small integer is exact.
double keepBits(double value, int bits) {
  int exponent = 0;
  return std::ldexp(std::trunc(std::ldexp(std::frexp(value, &exponent), bits)),
                    std::ilogb(value) + 1 - bits);
}

/// Three pieces of `bits` each, and the rest.
std::array<double, 4> splitPi(int bits) {
  std::array<double, 4> pieces{};
  // The sine of the number nearest to pi is what that number lacks.
  Real head = std::numbers::pi;
  Real tail = std::sin(head);
  for (double &piece : std::span(pieces).first(3)) {
    piece = keepBits(double(head + tail), bits);
    head -= piece;
  }
  pieces.back() = double(head + tail);
  return pieces;
}

Value callPerLane(Builder &b, StringRef name, ValueRange arguments) {
  std::string symbol = name.str() + (getElementTypeOrSelf(arguments.front()).isF32() ? "f" : "");
  Values results = llvm::map_to_vector(llvm::seq(b.getLanes()), [&](int64_t lane) {
    return b.callLibrary(symbol, llvm::map_to_vector(arguments, [&](Value vector) -> Value {
                           return vector::ExtractOp::create(b, vector, lane);
                         }));
  });
  return vector::FromElementsOp::create(b, arguments.front().getType(), results);
}

class VectorMath {
public:
  VectorMath(Builder &b, Value x)
      : b(b), x(x), element(getElementTypeOrSelf(x)), isSingle(element.isF32()),
        integer(b.getIntegerType(element.getIntOrFloatBitWidth())),
        fractionBits(isSingle ? 23 : 52) {}

  /// The power of two is applied in halves, so that results overflow and underflow as they should.
  Value exp() {
    double limit = isSingle ? 110 : 760;
    Reduced reduced = reduceExponent(atLeast(atMost(x, limit), -limit));
    Value half = arith::ShRSIOp::create(b, reduced.power, b.splat(integer, 1));
    Value scaled = scaleOnePlus(reduced.expm1, getPowerOfTwo(half));
    return b.mul(scaled, getPowerOfTwo(arith::SubIOp::create(b, reduced.power, half)));
  }

  /// e / (e + 2) with e = expm1(2 |x|), which keeps its digits near zero.
  Value tanh() {
    Value size = atMost(math::AbsFOp::create(b, x), 20);
    Reduced reduced = reduceExponent(b.add(size, size));
    Value scale = getPowerOfTwo(reduced.power);
    Value e = b.fma(reduced.expm1, scale, b.sub(scale, constant(1)));
    return math::CopySignOp::create(b, arith::DivFOp::create(b, e, b.add(e, constant(2))), x);
  }

  /// 1 - 2^(x p(x)), as an expm1 to keep its digits near zero. Past the range on which p is fitted,
  /// erfc falls faster than the error of p grows.
  Value singleErf() {
    auto slope = [](Real at) { return std::log2(std::erfc(at)) / at; };
    Value size = atMost(math::AbsFOp::create(b, x), 4);
    Value exponent = b.mul(size, evaluate(fitPolynomial(slope, 0, 2.25, 0, 8), size));
    // The low bits of the sum are the power with its bias.
    Value large = constant(std::ldexp(1.5, fractionBits) + 127);
    Value sum = b.add(exponent, large);
    Value rest = b.sub(exponent, b.sub(sum, large));
    Value scale = toFloat(arith::ShLIOp::create(b, toBits(sum), b.splat(integer, fractionBits)));
    auto overX = [](Real r) { return std::expm1(r * std::numbers::ln2_v<Real>) / r; };
    Value series = evaluate(fitPolynomial(overX, -0.5, 0.5, 0, 5), rest);
    return math::CopySignOp::create(b, b.fma(series, b.mul(rest, scale), b.sub(scale, constant(1))),
                                    x);
  }

  /// A series below 1, and 1 - exp(log erfc) from there to where erf rounds to 1.
  Value erf() {
    if (isSingle)
      return singleErf();
    auto overX = [](Real square) { return std::erf(std::sqrt(square)) / std::sqrt(square); };
    Value near = b.mul(x, evaluate(fitPolynomial(overX, 0, 1, 0, 12), b.mul(x, x)));
    double limit = 6;
    double centre = 2;
    auto logErfc = [](Real at) { return std::log(std::erfc(at)); };
    Value size = math::AbsFOp::create(b, x);
    Value clamped = atMost(size, limit);
    Reduced tail = reduceExponent(
        evaluate(fitPolynomial(logErfc, 1, limit, centre, 25), b.sub(clamped, constant(centre))));
    Value erfc = scaleOnePlus(tail.expm1, getPowerOfTwo(tail.power));
    Value far = math::CopySignOp::create(b, b.sub(constant(1), erfc), x);
    return arith::SelectOp::create(b, compare(arith::CmpFPredicate::OGE, size, 1), far, near);
  }

  /// The multiple of pi is removed in pieces whose products are exact. Past the range in which
  /// they are, the C library takes over.
  Value sine(bool isCosine) {
    int pieceBits = isSingle ? 11 : 27;
    Value shift = constant(isCosine ? 0.5 : 0);
    Rounded turns = round(b.fma(x, constant(std::numbers::inv_pi), shift));
    Value multiple = b.sub(turns.value, shift);
    Value rest = x;
    for (double piece : splitPi(pieceBits))
      rest = b.fma(multiple, constant(-piece), rest);
    auto overX = [](Real square) { return std::sin(std::sqrt(square)) / std::sqrt(square); };
    Value series = evaluate(fitPolynomial(overX, 0, 2.5, 0, isSingle ? 5 : 9), b.mul(rest, rest));
    Value sign = arith::ShLIOp::create(b, turns.integer,
                                       b.splat(integer, integer.getIntOrFloatBitWidth() - 1));
    Value near = toFloat(arith::XOrIOp::create(b, toBits(b.mul(rest, series)), sign));

    Value isFar = compare(arith::CmpFPredicate::OGT, math::AbsFOp::create(b, x),
                          std::ldexp(1, pieceBits - 2));
    // Lane by lane, so that a result does not depend on its neighbours.
    auto mendFarLanes = [&]() -> Value {
      return arith::SelectOp::create(b, isFar, callPerLane(b, isCosine ? "cos" : "sin", x), near);
    };
    return b.branch(vector::ReductionOp::create(b, vector::CombiningKind::OR, isFar), mendFarLanes,
                    [&] { return near; });
  }

private:
  struct Rounded {
    Value value, integer;
  };
  /// exp(x) = 2^power (1 + expm1).
  struct Reduced {
    Value power, expm1;
  };

  Value constant(double value) { return b.splat(element, value); }
  Value toBits(Value v) { return arith::BitcastOp::create(b, b.getVectorType(integer), v); }
  Value toFloat(Value v) { return arith::BitcastOp::create(b, b.getVectorType(element), v); }
  Value compare(arith::CmpFPredicate predicate, Value v, double bound) {
    return arith::CmpFOp::create(b, predicate, v, constant(bound));
  }
  // A NaN passes through both.
  Value atMost(Value v, double bound) {
    Value isAbove = compare(arith::CmpFPredicate::OGT, v, bound);
    return arith::SelectOp::create(b, isAbove, constant(bound), v);
  }
  Value atLeast(Value v, double bound) {
    Value isBelow = compare(arith::CmpFPredicate::OLT, v, bound);
    return arith::SelectOp::create(b, isBelow, constant(bound), v);
  }
  Value scaleOnePlus(Value v, Value scale) { return b.fma(v, scale, scale); }

  Value evaluate(ArrayRef<Real> coefficients, Value at) {
    Value sum = constant(double(coefficients.back()));
    for (Real coefficient : llvm::reverse(coefficients.drop_back()))
      sum = b.fma(sum, at, constant(double(coefficient)));
    return sum;
  }

  /// Adding a large number pushes the fraction out, and leaves the integer in the low bits.
  Rounded round(Value v) {
    Value large = constant(std::ldexp(1.5, fractionBits));
    Value sum = b.add(v, large);
    Value bits = toBits(sum);
    return {b.sub(sum, large), arith::SubIOp::create(b, bits, toBits(large))};
  }

  Value getPowerOfTwo(Value power) {
    Value biased = arith::AddIOp::create(b, power, b.splat(integer, isSingle ? 127 : 1023));
    return toFloat(arith::ShLIOp::create(b, biased, b.splat(integer, fractionBits)));
  }

  Reduced reduceExponent(Value v) {
    Rounded power = round(b.mul(v, constant(std::numbers::log2e)));
    double leading = keepBits(std::numbers::ln2, isSingle ? 14 : 32);
    Value rest = b.fma(power.value, constant(-leading), v);
    rest = b.fma(power.value, constant(double(leading - std::numbers::ln2_v<Real>)), rest);
    auto curvature = [](Real r) { return (std::expm1(r) - r) / (r * r); };
    // Odd degrees, since an even one would put a node at zero.
    Value series = evaluate(fitPolynomial(curvature, -0.35, 0.35, 0, isSingle ? 5 : 11), rest);
    return {power.integer, b.fma(series, b.mul(rest, rest), rest)};
  }

  Builder &b;
  Value x;
  Type element;
  bool isSingle;
  Type integer;
  int fractionBits;
};

Value emitOp(Builder &b, Operation *op, const Values &x) {
  if (isComputedPerElement(op)) {
    StringRef name = op->getName().stripDialect();
    return callPerLane(b, name == "remf" ? "fmod" : name == "powf" ? "pow" : name, x);
  }
  VectorType type = b.getVectorType(op->getResult(0).getType());
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](arith::ConstantOp constant) {
        return arith::ConstantOp::create(
            b, DenseElementsAttr::get(type, ArrayRef<Attribute>(constant.getValue())));
      })
      .Case([&](math::ExpOp) { return VectorMath(b, x[0]).exp(); })
      .Case([&](math::TanhOp) { return VectorMath(b, x[0]).tanh(); })
      .Case([&](math::ErfOp) { return VectorMath(b, x[0]).erf(); })
      .Case([&](math::SinOp) { return VectorMath(b, x[0]).sine(/*isCosine=*/false); })
      .Case([&](math::CosOp) { return VectorMath(b, x[0]).sine(/*isCosine=*/true); })
      .Case([&](math::IsInfOp) {
        Value size = math::AbsFOp::create(b, x[0]);
        return arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ, size,
                                     b.splat(getElementTypeOrSelf(size), HUGE_VAL));
      })
      .Case([&](math::ClampFOp) {
        return arith::MaximumFOp::create(b, arith::MinimumFOp::create(b, x[0], x[2]), x[1]);
      })
      .Default([&](Operation *) {
        Operation *onVectors = b.clone(*op);
        onVectors->setLoc(b.getLoc());
        onVectors->setOperands(x);
        onVectors->getResult(0).setType(type);
        return onVectors->getResult(0);
      });
}

} // namespace

bool isComputedPerElement(Operation *op) {
  using namespace math;
  return isa<arith::RemFOp, CbrtOp, PowFOp, Exp2Op, ExpM1Op, LogOp, Log2Op, Log10Op, Log1pOp, TanOp,
             AsinOp, AcosOp, AtanOp, Atan2Op, SinhOp, CoshOp, AsinhOp, AcoshOp, AtanhOp, ErfcOp>(
      op);
}

Value emitScalarRegion(Builder &b, Region &region, ValueRange arguments) {
  IRMapping vectors;
  vectors.map(region.getArguments(), arguments);
  for (Operation &op : region.front().without_terminator()) {
    Values operands =
        llvm::map_to_vector(op.getOperands(), [&](Value scalar) { return vectors.lookup(scalar); });
    vectors.map(op.getResult(0), emitOp(b, &op, operands));
  }
  return vectors.lookup(region.front().back().getOperand(0));
}

} // namespace sphere::cpu
