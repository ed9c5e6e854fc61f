// With s = f / (2 + f), log(1 + f) is 2 atanh(s), whose series in s² is short. No step relies on a
// multiply-add being fused: exact products come from factors with few bits.

#include "codegen/cpu/builder/Logarithms.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;

namespace sphere::cpu {
namespace {

constexpr double kLargestSquareOfS = 0.0295;
/// Two doubles with this many bits have an exact product.
constexpr int kHalfBits = 26;

/// The series of 2 atanh(s) from its term in s^first, divided by that power, in terms of s².
template <int first> long double sumAtanhTail(long double square) {
  long double sum = 0;
  for (int power = first + 40; power >= first; power -= 2)
    sum = sum * square + 2.0L / power;
  return sum;
}

} // namespace

Logarithms::Parts Logarithms::takeApart(Value x) {
  Value isDenormal = compare(Is::OLT, x, std::ldexp(1, 1 - bias));
  Value normal = select(isDenormal, b.mul(x, constant(std::ldexp(1, fractionBits))), x);
  // The sum carries into the exponent where the significand is √2 or more.
  Value lowest = toBits(constant(std::numbers::sqrt2 / 2));
  Value shifted = arith::AddIOp::create(b, toBits(normal),
                                        arith::SubIOp::create(b, toBits(constant(1)), lowest));
  Value significand = arith::AddIOp::create(
      b, arith::AndIOp::create(b, shifted, b.splat(integer, std::ldexp(1, fractionBits) - 1)),
      lowest);
  // The exponent becomes the low bits of a large number, as not all processors convert integers.
  double large = std::ldexp(1, fractionBits);
  Value biased =
      arith::OrIOp::create(b, arith::ShRUIOp::create(b, shifted, b.splat(integer, fractionBits)),
                           toBits(constant(large)));
  Value offset = select(isDenormal, constant(large + bias + fractionBits), constant(large + bias));
  return {b.sub(toFloat(biased), offset), b.sub(toFloat(significand), constant(1))};
}

/// 2 s is f - s f, in which the larger term is exact.
Value Logarithms::logOnePlus(Value fraction, int degree) {
  Value s = divide(fraction, b.add(fraction, constant(2)));
  Value square = b.mul(s, s);
  Value series = evaluate(fitPolynomial(sumAtanhTail<3>, 0, kLargestSquareOfS, 0, degree), square);
  return b.fma(s, b.fma(square, series, b.neg(fraction)), fraction);
}

Value Logarithms::mendLog(Value x, Value logarithm) {
  Value notPositive = select(compare(Is::OEQ, x, 0), constant(-HUGE_VAL), constant(NAN));
  return select(compare(Is::OGT, x, 0), select(compare(Is::OLT, x, HUGE_VAL), logarithm, x),
                notPositive);
}

Value Logarithms::log(Value x) {
  auto [exponent, fraction] = takeApart(x);
  auto [leading, rest] = splitLogOfTwo();
  Value low = b.fma(exponent, constant(rest), logOnePlus(fraction, isSingle ? 2 : 6));
  return mendLog(x, b.fma(exponent, constant(leading), low));
}

Value Logarithms::log2(Value x) {
  auto [exponent, fraction] = takeApart(x);
  return mendLog(
      x, b.fma(logOnePlus(fraction, isSingle ? 2 : 6), constant(std::numbers::log2e), exponent));
}

Value Logarithms::widen(Value x) {
  return arith::ExtFOp::create(b, b.getVectorType(b.getF64Type()), x);
}

Value Logarithms::narrow(Value x) {
  return arith::TruncFOp::create(b, b.getVectorType(element), x);
}

/// Of a positive f32, to about 37 bits.
Value Logarithms::logInDoubles(Value x) {
  auto [exponent, fraction] = takeApart(x);
  Logarithms wide(b, b.getF64Type());
  return b.fma(widen(exponent), wide.constant(std::numbers::ln2),
               wide.logOnePlus(widen(fraction), 3));
}

/// Of a positive f64, to about 64 bits. The series is taken at a number `near` s whose cube is
/// exact, and atanh(s) = atanh(near) + atanh(step).
Logarithms::Extended Logarithms::logExtended(Value x) {
  auto [exponent, fraction] = takeApart(x);
  Value divisor = b.add(fraction, constant(2));
  Value near = keepBits(divide(fraction, divisor), 17);
  Value linear = b.add(near, near);
  Value leadingFraction = keepBits(fraction, kHalfBits);
  Value residual = b.fma(b.neg(near), b.sub(fraction, leadingFraction),
                         b.fma(b.neg(near), leadingFraction, b.sub(fraction, linear)));
  Value step = divide(residual, b.fma(b.neg(near), fraction, divisor));

  Value square = b.mul(near, near);
  Value cube = b.mul(square, near);
  Value cubic = keepBits(b.mul(cube, constant(2.0 / 3)), kHalfBits);
  auto [leading, rest] = splitLogOfTwo();
  Value small =
      b.fma(b.fma(cubic, constant(-1.5), cube), constant(2.0 / 3), b.mul(exponent, constant(rest)));
  small = b.fma(step, b.fma(b.mul(step, step), constant(2.0 / 3), constant(2)), small);
  small =
      b.fma(b.mul(cube, square),
            evaluate(fitPolynomial(sumAtanhTail<5>, 0, kLargestSquareOfS, 0, 7), square), small);

  // From the largest term down, each difference is exact or tiny.
  Value whole = b.mul(exponent, constant(leading));
  Value head = keepBits(b.add(b.add(whole, linear), b.add(cubic, small)), kHalfBits);
  return {head, b.add(b.add(b.add(b.sub(whole, head), linear), cubic), small)};
}

/// With more digits than it returns, so that powers of ten give integers.
Value Logarithms::log10(Value x) {
  if (isSingle)
    return mendLog(x,
                   narrow(b.mul(logInDoubles(x), b.splat(b.getF64Type(), std::numbers::log10e))));
  auto [head, tail] = logExtended(x);
  double leading = keepBits(std::numbers::log10e, kHalfBits);
  Real rest = 1 / std::log(10.0L) - leading;
  Value low = b.fma(head, constant(double(rest)), b.mul(tail, constant(std::numbers::log10e)));
  return mendLog(x, b.fma(head, constant(leading), low));
}

/// What the sum with 1 rounds away is added through the derivative.
Value Logarithms::log1p(Value x) {
  Value sum = b.add(x, constant(1));
  Value lost = divide(b.sub(x, b.sub(sum, constant(1))), sum);
  Value result = b.add(log(sum), select(compare(Is::ORD, lost, 0), lost, constant(0)));
  return select(compare(Is::OEQ, x, 0), x, result);
}

/// log1p(small), or log(2 x) where the square of x may have overflowed in it.
Value Logarithms::log1pOrOfTwice(Value small, Value x) {
  Value isLarge = compare(Is::OGT, x, 1e18);
  return b.add(log1p(select(isLarge, x, small)),
               select(isLarge, constant(std::numbers::ln2), constant(0)));
}

Value Logarithms::asinh(Value x) {
  Value size = abs(x);
  Value square = b.mul(x, x);
  Value root = math::SqrtOp::create(b, b.add(square, constant(1)));
  return copySign(log1pOrOfTwice(b.add(size, divide(square, b.add(root, constant(1)))), size), x);
}

Value Logarithms::acosh(Value x) {
  Value above = b.sub(x, constant(1));
  Value root = math::SqrtOp::create(b, b.fma(above, above, b.add(above, above)));
  return select(compare(Is::OLT, x, 1), constant(NAN), log1pOrOfTwice(b.add(above, root), x));
}

Value Logarithms::atanh(Value x) {
  Value size = abs(x);
  Value twice = log1p(divide(b.add(size, size), b.sub(constant(1), size)));
  return copySign(b.mul(twice, constant(0.5)), x);
}

/// Before its one rounding the result is good to a fraction of a unit, so exact powers are exact.
Value Logarithms::powOfPositive(Value x, Value y) {
  if (isSingle) {
    Logarithms wide(b, b.getF64Type());
    Value product = wide.atLeast(wide.atMost(b.mul(logInDoubles(x), widen(y)), 110), -110);
    Rounded power = wide.round(b.mul(product, wide.constant(std::numbers::log2e)));
    Value r = b.fma(power.value, wide.constant(-std::numbers::ln2), product);
    Value expm1 = b.fma(wide.getExpCurvature(r, 5), b.mul(r, r), r);
    Value factor = wide.getPowerOfTwo(power.integer);
    return narrow(b.fma(expm1, factor, factor));
  }
  constexpr double kPastRange = 760;
  auto [head, tail] = logExtended(x);
  Value leadingY = keepBits(y, kHalfBits);
  Value high = b.mul(leadingY, head);
  Value low = select(compare(Is::OLT, abs(high), kPastRange),
                     b.fma(b.sub(y, leadingY), head, b.mul(y, tail)), constant(0));
  high = atLeast(atMost(high, kPastRange), -kPastRange);
  Rounded power = round(b.mul(high, constant(std::numbers::log2e)));
  auto [leading, rest] = splitLogOfTwo();
  high = b.fma(power.value, constant(-leading), high);
  low = b.fma(power.value, constant(-rest), low);
  Value r = b.add(high, low);
  Value first = b.add(constant(1), r);
  Value lost = b.fma(b.add(b.sub(high, r), low), first, b.add(b.sub(constant(1), first), r));
  return scale(b.add(first, b.fma(getExpCurvature(r, 11), b.mul(r, r), lost)), power.integer);
}

Value Logarithms::pow(Value x, Value y) {
  // This even integer takes any base but 1 out of range, as an infinite exponent does.
  constexpr double kHuge = 0x1p70;
  y = atLeast(atMost(y, kHuge), -kHuge);
  Value size = abs(x);
  auto both = [&](Value first, Value second) { return arith::AndIOp::create(b, first, second); };
  auto either = [&](Value first, Value second) { return arith::OrIOp::create(b, first, second); };
  auto compareRounded = [&](Is predicate, Value v) -> Value {
    return arith::CmpFOp::create(b, predicate, math::RoundEvenOp::create(b, v), v);
  };

  Value isZero = compare(Is::OEQ, x, 0);
  Value vanishes = arith::XOrIOp::create(b, isZero, compare(Is::OLT, y, 0));
  Value result = select(either(isZero, compare(Is::OEQ, size, HUGE_VAL)),
                        select(vanishes, constant(0), constant(HUGE_VAL)), powOfPositive(size, y));
  Value isOdd = both(compareRounded(Is::OEQ, y), compareRounded(Is::ONE, b.mul(y, constant(0.5))));
  result = select(isOdd, copySign(result, x), result);
  Value isComplex = both(both(compare(Is::OLT, x, 0), compare(Is::OGT, x, -HUGE_VAL)),
                         compareRounded(Is::ONE, y));
  result =
      select(either(isComplex, arith::CmpFOp::create(b, Is::UNO, x, y)), constant(NAN), result);
  return select(either(compare(Is::OEQ, x, 1), compare(Is::OEQ, y, 0)), constant(1), result);
}

} // namespace sphere::cpu
