#include "codegen/cpu/builder/Approximation.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;

namespace sphere::cpu {

std::vector<Approximation::Real> Approximation::fitPolynomial(Real (*function)(Real), Real low,
                                                              Real high, Real centre, int degree) {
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

double Approximation::keepBits(double value, int bits) {
  int exponent = 0;
  return std::ldexp(std::trunc(std::ldexp(std::frexp(value, &exponent), bits)),
                    std::ilogb(value) + 1 - bits);
}

Value Approximation::keepBits(Value v, int bits) {
  Value mask = b.splat(integer, -std::ldexp(1, fractionBits + 1 - bits));
  return toFloat(arith::AndIOp::create(b, toBits(v), mask));
}

Value Approximation::toBits(Value v) {
  return arith::BitcastOp::create(b, b.getVectorType(integer), v);
}

Value Approximation::toFloat(Value v) {
  return arith::BitcastOp::create(b, b.getVectorType(element), v);
}

Value Approximation::abs(Value v) { return math::AbsFOp::create(b, v); }

Value Approximation::copySign(Value size, Value sign) {
  return math::CopySignOp::create(b, size, sign);
}

Value Approximation::evaluate(ArrayRef<Real> coefficients, Value at) {
  Value sum = constant(double(coefficients.back()));
  for (Real coefficient : llvm::reverse(coefficients.drop_back()))
    sum = b.fma(sum, at, constant(double(coefficient)));
  return sum;
}

/// Adding a large number pushes the fraction out, and leaves the integer in the low bits.
Approximation::Rounded Approximation::round(Value v) {
  Value large = constant(std::ldexp(1.5, fractionBits));
  Value sum = b.add(v, large);
  Value bits = toBits(sum);
  return {b.sub(sum, large), arith::SubIOp::create(b, bits, toBits(large))};
}

Value Approximation::getPowerOfTwo(Value power) {
  Value biased = arith::AddIOp::create(b, power, b.splat(integer, bias));
  return toFloat(arith::ShLIOp::create(b, biased, b.splat(integer, fractionBits)));
}

/// The power is applied in halves, each of which is within range.
Value Approximation::scale(Value v, Value power) {
  Value half = arith::ShRSIOp::create(b, power, b.splat(integer, 1));
  Value scaled = b.mul(v, getPowerOfTwo(half));
  return b.mul(scaled, getPowerOfTwo(arith::SubIOp::create(b, power, half)));
}

/// The degree must be odd, since an even one would put a node at zero.
Value Approximation::getExpCurvature(Value r, int degree) {
  auto curvature = [](Real at) { return (std::expm1(at) - at) / (at * at); };
  return evaluate(fitPolynomial(curvature, -0.35, 0.35, 0, degree), r);
}

Value Approximation::expm1NearZero(Value r) {
  Value series = getExpCurvature(r, isSingle ? 5 : 11);
  return b.fma(series, b.mul(r, r), r);
}

Approximation::Reduced Approximation::reduceExponent(Value v) {
  Rounded power = round(b.mul(v, constant(std::numbers::log2e)));
  for (double piece : splitLogOfTwo())
    v = b.fma(power.value, constant(-piece), v);
  return {power.integer, expm1NearZero(v)};
}

Value Approximation::quickExp(Value v) {
  using std::numbers::ln2;
  // The sum has the biased exponent in its low bits.
  Value large = constant(std::ldexp(1.5, fractionBits) + bias);
  Value sum = b.fma(v, constant(std::numbers::log2e), large);
  Value power = b.sub(sum, large);
  // In f32, one piece loses digits only of weights that are too small to count.
  Value rest = isSingle ? b.fma(power, constant(-ln2), v) : v;
  for (double piece : splitLogOfTwo())
    rest = isSingle ? rest : b.fma(power, constant(-piece), rest);
  auto slope = [](Real at) { return at == 0 ? 1 : std::expm1(at) / at; };
  Value series = evaluate(fitPolynomial(slope, -0.35, 0.35, 0, isSingle ? 4 : 10), rest);
  Value factor = toFloat(arith::ShLIOp::create(b, toBits(sum), b.splat(integer, fractionBits)));
  return select(compare(Is::OLT, v, (fractionBits - bias) * ln2), constant(0),
                b.mul(b.fma(series, rest, constant(1)), factor));
}

std::array<double, 2> Approximation::splitLogOfTwo() const {
  double leading = keepBits(std::numbers::ln2, isSingle ? 14 : 32);
  return {leading, double(std::numbers::ln2_v<Real> - leading)};
}

} // namespace sphere::cpu
