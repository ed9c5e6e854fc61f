// The elementary functions on vectors of f32 and f64, to a few units in the last place.

#include "codegen/cpu/builder/VectorMath.h"

#include "codegen/cpu/builder/Logarithms.h"
#include "dialect/analysis/Graph.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>
#include <span>

using namespace mlir;

namespace sphere::cpu {
namespace {

/// Three pieces of `bits` each, and the rest.
std::array<double, 4> splitPi(int bits) {
  std::array<double, 4> pieces{};
  // The sine of the number nearest to pi is what that number lacks.
  long double head = std::numbers::pi;
  long double tail = std::sin(head);
  for (double &piece : std::span(pieces).first(3)) {
    piece = Approximation::keepBits(double(head + tail), bits);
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

class VectorMath : private Approximation {
public:
  VectorMath(Builder &b, Value x) : Approximation(b, getElementTypeOrSelf(x)), x(x) {}

  Value exp() { return assemble(reduceAnyExponent(x)); }

  Value exp2() {
    double limit = bias + fractionBits + 8;
    Value clamped = atLeast(atMost(x, limit), -limit);
    Rounded power = round(clamped);
    Value rest = b.mul(b.sub(clamped, power.value), constant(std::numbers::ln2));
    return assemble({power.integer, expm1NearZero(rest)});
  }

  Value expm1() { return select(compare(Is::OLT, abs(x), 1e-20), x, expm1Of(x)); }

  Value cosh() {
    Value half = halveExp(abs(x));
    return b.add(half, divide(constant(0.25), half));
  }

  /// (e + e / (e + 1)) / 2 with e = expm1(|x|), until exp(-|x|) no longer counts.
  Value sinh() {
    Value size = abs(x);
    Value e = expm1Of(size);
    Value near = b.mul(b.add(e, divide(e, b.add(e, constant(1)))), constant(0.5));
    Value result = copySign(select(compare(Is::OGT, size, 40), halveExp(size), near), x);
    return select(compare(Is::OLT, size, 1e-20), x, result);
  }

  /// e / (e + 2) with e = expm1(2 |x|), which keeps its digits near zero.
  Value tanh() {
    Value size = atMost(math::AbsFOp::create(b, x), 20);
    Reduced reduced = reduceExponent(b.add(size, size));
    Value factor = getPowerOfTwo(reduced.power);
    Value e = b.fma(reduced.expm1, factor, b.sub(factor, constant(1)));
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
    Value factor = toFloat(arith::ShLIOp::create(b, toBits(sum), b.splat(integer, fractionBits)));
    auto overX = [](Real r) { return std::expm1(r * std::numbers::ln2_v<Real>) / r; };
    Value series = evaluate(fitPolynomial(overX, -0.5, 0.5, 0, 5), rest);
    return math::CopySignOp::create(
        b, b.fma(series, b.mul(rest, factor), b.sub(factor, constant(1))), x);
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
    return arith::SelectOp::create(b, compare(Is::OGE, size, 1), far, near);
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

    Value isFar = compare(Is::OGT, math::AbsFOp::create(b, x), std::ldexp(1, pieceBits - 2));
    // Lane by lane, so that a result does not depend on its neighbours.
    auto mendFarLanes = [&]() -> Value {
      return arith::SelectOp::create(b, isFar, callPerLane(b, isCosine ? "cos" : "sin", x), near);
    };
    return b.branch(vector::ReductionOp::create(b, vector::CombiningKind::OR, isFar), mendFarLanes,
                    [&] { return near; });
  }

private:
  Value scaleOnePlus(Value v, Value factor) { return b.fma(v, factor, factor); }

  Reduced reduceAnyExponent(Value v) {
    double limit = isSingle ? 110 : 760;
    return reduceExponent(atLeast(atMost(v, limit), -limit));
  }

  /// The power of two is applied in halves, so that results overflow and underflow as they should.
  Value assemble(Reduced reduced) {
    Value half = arith::ShRSIOp::create(b, reduced.power, b.splat(integer, 1));
    Value scaled = scaleOnePlus(reduced.expm1, getPowerOfTwo(half));
    return b.mul(scaled, getPowerOfTwo(arith::SubIOp::create(b, reduced.power, half)));
  }

  Reduced halve(Reduced reduced) {
    return {arith::SubIOp::create(b, reduced.power, b.splat(integer, 1)), reduced.expm1};
  }

  Value halveExp(Value v) { return assemble(halve(reduceAnyExponent(v))); }

  /// Half of it is computed first, since the last power of two that it needs is out of range.
  Value expm1Of(Value v) {
    Reduced reduced = halve(reduceExponent(atLeast(atMost(v, isSingle ? 89 : 710), -40)));
    Value factor = getPowerOfTwo(reduced.power);
    Value half = b.fma(reduced.expm1, factor, b.sub(factor, constant(0.5)));
    return b.add(half, half);
  }

  Value x;
};

/// The commonest exponents are a few products.
Value emitPower(Builder &b, math::PowFOp op, Value x, Value y) {
  if (FloatAttr known; matchPattern(op.getRhs(), m_Constant(&known))) {
    double exponent = known.getValueAsDouble();
    if (exponent == 1)
      return x;
    if (exponent == 2 || exponent == 3)
      return b.mul(exponent == 2 ? x : b.mul(x, x), x);
  }
  return Logarithms(b, getElementTypeOrSelf(x)).pow(x, y);
}

/// A constant of 16 bits, or a conversion from or to them.
Value emitNarrowOp(Builder &b, Operation *op, const Values &x) {
  Type element = op->getResult(0).getType();
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return b.splat(element, cast<FloatAttr>(constant.getValue()).getValueAsDouble());
  if (isNarrow(element))
    return b.round(x[0], element);
  return element.isF32() ? x[0] : arith::ExtFOp::create(b, b.getVectorType(element), x[0]);
}

Value emitOp(Builder &b, Operation *op, const Values &x) {
  if (isComputedPerElement(op)) {
    StringRef name = op->getName().stripDialect();
    return callPerLane(b, name == "remf" ? "fmod" : name, x);
  }
  if (hasNarrowType(op))
    return emitNarrowOp(b, op, x);
  VectorType type = b.getVectorType(op->getResult(0).getType());
  auto logarithms = [&] { return Logarithms(b, type.getElementType()); };
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](arith::ConstantOp constant) {
        return arith::ConstantOp::create(
            b, DenseElementsAttr::get(type, ArrayRef<Attribute>(constant.getValue())));
      })
      .Case([&](math::ExpOp) { return VectorMath(b, x[0]).exp(); })
      .Case([&](math::Exp2Op) { return VectorMath(b, x[0]).exp2(); })
      .Case([&](math::ExpM1Op) { return VectorMath(b, x[0]).expm1(); })
      .Case([&](math::SinhOp) { return VectorMath(b, x[0]).sinh(); })
      .Case([&](math::CoshOp) { return VectorMath(b, x[0]).cosh(); })
      .Case([&](math::LogOp) { return logarithms().log(x[0]); })
      .Case([&](math::Log2Op) { return logarithms().log2(x[0]); })
      .Case([&](math::Log10Op) { return logarithms().log10(x[0]); })
      .Case([&](math::Log1pOp) { return logarithms().log1p(x[0]); })
      .Case([&](math::AsinhOp) { return logarithms().asinh(x[0]); })
      .Case([&](math::AcoshOp) { return logarithms().acosh(x[0]); })
      .Case([&](math::AtanhOp) { return logarithms().atanh(x[0]); })
      .Case([&](math::PowFOp power) { return emitPower(b, power, x[0], x[1]); })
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
  return isa<arith::RemFOp, CbrtOp, TanOp, AsinOp, AcosOp, AtanOp, Atan2Op, ErfcOp>(op);
}

bool isLongChain(Operation *op) {
  using namespace math;
  return isa<ExpOp, Exp2Op, ExpM1Op, SinhOp, CoshOp, TanhOp, ErfOp, LogOp, Log2Op, Log10Op, Log1pOp,
             AsinhOp, AcoshOp, AtanhOp, PowFOp>(op);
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
