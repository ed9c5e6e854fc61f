// The arithmetic ops are evaluated with std::complex. A linear op is evaluated on the real and the
// imaginary parts in turn, by its formula for real numbers.

#include "dialect/interpreter/Evaluate.h"
#include "dialect/model/Arithmetic.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace sphere::interpreter {
namespace {

/// A real number has no imaginary part, rather than a zero that could meet an infinity.
using Number = std::variant<double, Complex>;

Complex toComplex(Number number) {
  return std::visit([](auto x) { return Complex(x); }, number);
}

Number computeArithmetic(Operation *op, ArrayRef<Number> x) {
  auto apply = [](auto formula, auto... numbers) {
    return std::visit([&](auto... z) { return Number(formula(z...)); }, numbers...);
  };
  return llvm::TypeSwitch<Operation *, Number>(op)
      .Case([&](AddOp) { return apply(std::plus(), x[0], x[1]); })
      .Case([&](SubOp) { return apply(std::minus(), x[0], x[1]); })
      .Case([&](MulOp) { return apply(std::multiplies(), x[0], x[1]); })
      .Case([&](DivOp) { return apply(std::divides(), x[0], x[1]); })
      .Case(
          [&](MulAddOp) { return apply(std::plus(), apply(std::multiplies(), x[0], x[1]), x[2]); })
      .Case([&](NegateOp) { return apply(std::negate(), x[0]); })
      .Case([&](ExponentialOp) { return apply([](auto z) { return std::exp(z); }, x[0]); })
      .Case([&](ConjugateOp) { return std::conj(toComplex(x[0])); })
      .Case([&](ModulusOp) { return std::abs(toComplex(x[0])); })
      .Case([&](RealPartOp) { return toComplex(x[0]).real(); })
      .Case([&](ImagPartOp) { return toComplex(x[0]).imag(); })
      .Case([&](FromPartsOp) { return Complex(std::get<double>(x[0]), std::get<double>(x[1])); });
}

/// Returns the real part of an operand for 0, its imaginary part for 1, and zeros for 2.
Tensor takePart(Value operand, const Tensor &tensor, size_t part) {
  Tensor taken(getShape(operand));
  size_t parts = isComplex(operand) ? 2 : 1;
  if (part < parts)
    for (auto [i, value] : llvm::enumerate(taken.values))
      value = tensor.values[i * parts + part];
  return taken;
}

} // namespace

void evaluate(Arithmetic op, Operands operands, Tensor &result) {
  SmallVector<ArithmeticTerm> terms = listTerms(op);
  SmallVector<Number> numbers(terms.size());
  for (int64_t i = 0; i < countElements(op->getResult(0)); ++i) {
    const Tensor *const *operand = operands.begin();
    for (auto [term, number] : llvm::zip(terms, numbers)) {
      const double *parts = term.operand ? (*operand++)->values.data() : term.number.data();
      if (term.operand && getRank(term.operand) > 0)
        parts += term.isComplex() ? 2 * i : i;
      number = term.isComplex() ? Number(Complex(parts[0], parts[1])) : Number(parts[0]);
    }
    Complex value = toComplex(computeArithmetic(op, numbers));
    if (isComplex(op->getResult(0)))
      result.asComplex()[i] = value;
    else
      result.values[i] = value.real();
  }
}

void evaluateByParts(Interpretable op, Operands operands, Tensor &result) {
  constexpr size_t kReal = 0, kImaginary = 1, kZeros = 2;
  // The last entry of `parts` also serves all later operands.
  auto run = [&](ArrayRef<size_t> parts) {
    std::vector<Tensor> taken;
    for (auto [i, operand] : llvm::enumerate(op->getOperands()))
      taken.push_back(takePart(operand, *operands[i], parts[std::min(i, parts.size() - 1)]));
    Tensor image(getShape(op->getResult(0)));
    op.interpret(llvm::map_to_vector(taken, [](const Tensor &each) { return &each; }), image);
    return image.values;
  };
  if (isWeightedLayer(op)) {
    for (auto [value, rr, ii, ri, ir] :
         llvm::zip(result.asComplex(), run({kReal}), run({kImaginary, kImaginary, kZeros}),
                   run({kReal, kImaginary}), run({kImaginary, kReal, kZeros})))
      value = {rr - ii, ri + ir};
    return;
  }
  // The number that a pad or a take fills in is real. It shows in the image of zeros.
  std::vector<double> filled = isa<PadOp, TakeOp>(op) ? run({kZeros}) : std::vector<double>();
  for (auto [i, value, real, imaginary] :
       llvm::enumerate(result.asComplex(), run({kReal}), run({kImaginary})))
    value = {real, filled.empty() || filled[i] == 0 ? imaginary : 0};
}

} // namespace sphere::interpreter
