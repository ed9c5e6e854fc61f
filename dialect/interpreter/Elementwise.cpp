#include "dialect/interpreter/Evaluate.h"

#include "llvm/ADT/StringMap.h"

using namespace mlir;

namespace sphere::interpreter {
namespace {

/// Takes as many arguments as the op has.
using Formula = double (*)(const double *x);

double propagateNaN(const double *x, double otherwise) {
  return std::isnan(x[0]) || std::isnan(x[1]) ? NAN : otherwise;
}

/// By the op's name without its dialect. There is an entry for each op of `isElementwise`.
const llvm::StringMap<Formula> &getFormulas() {
  using X = const double *;
  static const llvm::StringMap<Formula> formulas = {
      {"addf", [](X x) { return x[0] + x[1]; }},
      {"subf", [](X x) { return x[0] - x[1]; }},
      {"mulf", [](X x) { return x[0] * x[1]; }},
      {"divf", [](X x) { return x[0] / x[1]; }},
      {"remf", [](X x) { return fmod(x[0], x[1]); }},
      {"negf", [](X x) { return -x[0]; }},
      {"maximumf", [](X x) { return propagateNaN(x, fmax(x[0], x[1])); }},
      {"minimumf", [](X x) { return propagateNaN(x, fmin(x[0], x[1])); }},
      {"maxnumf", [](X x) { return fmax(x[0], x[1]); }},
      {"minnumf", [](X x) { return fmin(x[0], x[1]); }},
      {"select", [](X x) { return x[0] != 0 ? x[1] : x[2]; }},
      {"andi", [](X x) { return x[0] * x[1]; }},
      {"ori", [](X x) { return fmax(x[0], x[1]); }},
      {"xori", [](X x) { return double(x[0] != x[1]); }},
      {"uitofp", [](X x) { return x[0]; }},
      {"extf", [](X x) { return x[0]; }},
      {"truncf", [](X x) { return double(float(x[0])); }},
      {"absf", [](X x) { return fabs(x[0]); }},
      {"ceil", [](X x) { return ceil(x[0]); }},
      {"floor", [](X x) { return floor(x[0]); }},
      {"round", [](X x) { return round(x[0]); }},
      {"roundeven", [](X x) { return nearbyint(x[0]); }},
      {"trunc", [](X x) { return trunc(x[0]); }},
      {"copysign", [](X x) { return copysign(x[0], x[1]); }},
      {"fma", [](X x) { return fma(x[0], x[1], x[2]); }},
      {"clampf", [](X x) { return std::max(std::min(x[0], x[2]), x[1]); }},
      {"sqrt", [](X x) { return sqrt(x[0]); }},
      {"rsqrt", [](X x) { return 1 / sqrt(x[0]); }},
      {"cbrt", [](X x) { return cbrt(x[0]); }},
      {"powf", [](X x) { return pow(x[0], x[1]); }},
      {"exp", [](X x) { return exp(x[0]); }},
      {"exp2", [](X x) { return exp2(x[0]); }},
      {"expm1", [](X x) { return expm1(x[0]); }},
      {"log", [](X x) { return log(x[0]); }},
      {"log2", [](X x) { return log2(x[0]); }},
      {"log10", [](X x) { return log10(x[0]); }},
      {"log1p", [](X x) { return log1p(x[0]); }},
      {"sin", [](X x) { return sin(x[0]); }},
      {"cos", [](X x) { return cos(x[0]); }},
      {"tan", [](X x) { return tan(x[0]); }},
      {"asin", [](X x) { return asin(x[0]); }},
      {"acos", [](X x) { return acos(x[0]); }},
      {"atan", [](X x) { return atan(x[0]); }},
      {"atan2", [](X x) { return atan2(x[0], x[1]); }},
      {"sinh", [](X x) { return sinh(x[0]); }},
      {"cosh", [](X x) { return cosh(x[0]); }},
      {"tanh", [](X x) { return tanh(x[0]); }},
      {"asinh", [](X x) { return asinh(x[0]); }},
      {"acosh", [](X x) { return acosh(x[0]); }},
      {"atanh", [](X x) { return atanh(x[0]); }},
      {"erf", [](X x) { return erf(x[0]); }},
      {"erfc", [](X x) { return erfc(x[0]); }},
      {"isnan", [](X x) { return double(std::isnan(x[0])); }},
      {"isinf", [](X x) { return double(std::isinf(x[0])); }},
      {"isfinite", [](X x) { return double(std::isfinite(x[0])); }},
  };
  return formulas;
}

void evaluateConstant(TypedAttr value, Tensor &result) {
  auto constant = dyn_cast<DenseElementsAttr>(value);
  if (!constant)
    constant = DenseElementsAttr::get(RankedTensorType::get({}, value.getType()), Attribute(value));
  if (constant.getElementType().isInteger())
    llvm::copy(constant.getValues<bool>(), result.values.begin());
  else if (isa<ComplexType>(constant.getElementType()))
    llvm::transform(constant.getValues<std::complex<APFloat>>(), result.asComplex().begin(),
                    [](const std::complex<APFloat> &number) {
                      return Complex(number.real().convertToDouble(),
                                     number.imag().convertToDouble());
                    });
  else
    llvm::transform(constant.getValues<APFloat>(), result.values.begin(),
                    [](const APFloat &number) { return number.convertToDouble(); });
}

} // namespace

void evaluateElementwise(Operation *op, Operands operands, Tensor &result) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    evaluateConstant(constant.getValue(), result);
    return;
  }
  auto comparison = dyn_cast<arith::CmpFOp>(op);
  Formula formula = getFormulas().lookup(op->getName().stripDialect());
  std::array<double, 3> x{};
  for (auto [i, value] : llvm::enumerate(result.values)) {
    // One entry of a mask serves both parts of a complex number.
    for (auto [argument, operand] : llvm::zip(x, operands))
      argument = operand->values[operand->values.size() < result.values.size() ? i / 2 : i];
    value = comparison ? double(arith::applyCmpPredicate(comparison.getPredicate(), APFloat(x[0]),
                                                         APFloat(x[1])))
                       : formula(x.data());
  }
}

} // namespace sphere::interpreter
