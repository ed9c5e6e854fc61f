#include "dialect/interpreter/Interpreter.h"

#include "dialect/analysis/Graph.h"
#include "dialect/interpreter/Evaluate.h"
#include "dialect/model/Einsum.h"

#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;

namespace sphere::interpreter {
namespace {

Shape pick(ArrayRef<int64_t> index, ArrayRef<int64_t> axes) {
  return llvm::map_to_vector(
      axes, [&](int64_t axis) { return index[resolveAxis(axis, std::ssize(index))]; });
}

void evaluate(IntegrateOp op, Operands operands, Tensor &result) {
  auto rings = tables::getRings(op.getGrid().getValue());
  double step = 2 * std::numbers::pi / double(op.getGrid().getNlon());
  double area = op.getMean() ? 4 * std::numbers::pi : 1;
  forEachIndex(operands[0]->shape, [&](const Shape &index) {
    at(result, ArrayRef(index).drop_back(2)) +=
        at(*operands[0], index) * rings->weights[index.end()[-2]] * step / area;
  });
}

void evaluate(LinearOp op, Operands operands, Tensor &result) {
  int64_t axis = resolveAxis(op.getAxis(), std::ssize(result.shape));
  forEachIndex(result.shape, [&](const Shape &index) {
    double sum = op.getBias() ? operands[2]->values[index[axis]] : 0;
    Shape source = index;
    for (source[axis] = 0; source[axis] < operands[0]->shape[axis]; ++source[axis])
      sum += at(*operands[1], {index[axis], source[axis]}) * at(*operands[0], source);
    at(result, index) = sum;
  });
}

void evaluate(ConvOp op, Operands operands, Tensor &result) {
  const Tensor &weight = *operands[1];
  int64_t channels = std::ssize(result.shape) - op.getSpatialRank() - 1;
  Shape strides = op.getStrides();
  Shape dilations = op.getDilations();
  forEachIndex(result.shape, [&](const Shape &index) {
    int64_t output = index[channels];
    int64_t group = output / (weight.shape[0] / int64_t(op.getGroups()));
    double sum = op.getBias() ? operands[2]->values[output] : 0;
    forEachIndex(ArrayRef(weight.shape).drop_front(), [&](Shape tap) {
      Shape source = index;
      source[channels] = group * weight.shape[1] + tap[0];
      for (size_t i = 0; i < strides.size(); ++i)
        source[channels + 1 + i] = index[channels + 1 + i] * strides[i] + tap[1 + i] * dilations[i];
      tap.insert(tap.begin(), output);
      sum += at(weight, tap) * at(*operands[0], source);
    });
    at(result, index) = sum;
  });
}

void evaluate(EinsumOp op, Operands operands, Tensor &result) {
  Einsum einsum = getEinsum(op);
  forEachIndex(einsum.extents, [&](const Shape &index) {
    double product = 1;
    for (auto [operand, labels] : llvm::zip(operands, einsum.operandLabels))
      product *= at(*operand, pick(index, labels));
    at(result, ArrayRef(index).take_front(einsum.resultRank)) += product;
  });
}

void evaluate(SliceOp op, Operands operands, Tensor &result) {
  int64_t axis = resolveAxis(op.getAxis(), std::ssize(result.shape));
  forEachIndex(result.shape, [&](const Shape &index) {
    Shape source = index;
    source[axis] = int64_t(op.getStart()) + index[axis] * int64_t(op.getStep());
    at(result, index) = at(*operands[0], source);
  });
}

void evaluate(ConcatOp op, Operands operands, Tensor &result) {
  int64_t axis = resolveAxis(op.getAxis(), std::ssize(result.shape));
  int64_t start = 0;
  for (const Tensor *operand : operands) {
    forEachIndex(operand->shape, [&](const Shape &index) {
      Shape target = index;
      target[axis] += start;
      at(result, target) = at(*operand, index);
    });
    start += operand->shape[axis];
  }
}

void evaluate(ReduceOp op, Operands operands, Tensor &result) {
  const Tensor &input = *operands[0];
  Shape kept = countUp(0, std::ssize(input.shape));
  for (int64_t axis : op.getAxes())
    llvm::erase(kept, resolveAxis(axis, std::ssize(input.shape)));
  Reduction kind = op.getKind();
  if (kind == Reduction::Product)
    llvm::fill(result.values, 1);
  if (kind == Reduction::Max || kind == Reduction::Min)
    llvm::fill(result.values, kind == Reduction::Max ? -HUGE_VAL : HUGE_VAL);
  forEachIndex(input.shape, [&](const Shape &index) {
    double &total = at(result, pick(index, kept));
    double value = at(input, index);
    if (kind == Reduction::Sum || kind == Reduction::Mean)
      total += value;
    else if (kind == Reduction::Product)
      total *= value;
    else if (std::isnan(value) || (kind == Reduction::Max ? value > total : value < total))
      total = value;
  });
  if (kind == Reduction::Mean)
    for (double &total : result.values)
      total /= double(input.values.size()) / double(result.values.size());
}

void evaluate(BroadcastOp op, Operands operands, Tensor &result) {
  forEachIndex(result.shape, [&](const Shape &index) {
    at(result, index) = at(*operands[0], pick(index, op.getAxes()));
  });
}

Tensor evaluateOp(Operation *op, Operands operands) {
  Tensor result(getStoredShape(op->getResult(0)));
  llvm::TypeSwitch<Operation *>(op)
      .Case<IntegrateOp, LinearOp, ConvOp, EinsumOp, SliceOp, ConcatOp, ReduceOp, BroadcastOp>(
          [&](auto typed) { evaluate(typed, operands, result); })
      .Case([&](DiscoOp disco) { evaluateDisco(disco, operands, result); })
      .Case([&](ResampleOp resample) { evaluateResample(resample, *operands[0], result); })
      .Case([&](PadOp pad) { evaluatePad(pad, *operands[0], result); })
      .Case([&](SquaredErrorOp loss) { evaluateSquaredError(loss, operands, result); })
      .Case([&](CrossEntropyOp loss) { evaluateCrossEntropy(loss, operands, result); })
      .Case<KfacFactorOp, KfacDiscoFactorOp, KfacInverseOp, KfacUnpackOp>(
          [&](Operation *) { evaluateKfac(op, operands, result); })
      .Case([&](ShtOp sht) { evaluateSht(sht, *operands[0], result); })
      .Case([&](IshtOp isht) { evaluateIsht(isht, *operands[0], result); })
      .Case([&](SpectralConvOp conv) { evaluateSpectralConv(conv, operands, result); })
      .Case<S2FftOp, S2IfftOp, So3FftOp, So3IfftOp, S2MmOp, So3MmOp, S2RftOp, So3RftOp,
            So3RotationOp, So3IntegrateOp>(
          [&](Operation *) { evaluateOnGroup(op, operands, result); })
      .Case<ReshapeOp, ReshardOp, AsRealOp, AsComplexOp>(
          [&](Operation *) { result.values = operands[0]->values; })
      .Default([&](Operation *) { evaluateElementwise(op, operands, result); });
  return result;
}

} // namespace

LogicalResult verifyInterpretable(func::FuncOp function) {
  for (Operation &op : function.getBody().front().without_terminator()) {
    if ((!isa<ModelOp>(op) && !isElementwise(&op)) || op.hasAttr("through"))
      return op.emitOpError("is internal to the compiler; the interpreter runs model ops only");
    if (auto basis = op.getAttrOfType<BasisAttr>("basis");
        basis && basis.getKind() == tables::BasisKind::Sampled)
      return op.emitOpError("has a sampled basis, which the interpreter cannot evaluate");
    if (isa<GradientOp>(op))
      return op.emitOpError("is derived by the compiler; the interpreter has no gradients");
  }
  return success();
}

std::vector<Tensor> interpret(func::FuncOp function, std::vector<Tensor> inputs) {
  DenseMap<Value, Tensor> tensors;
  for (auto [argument, input] : llvm::zip(function.getArguments(), inputs))
    tensors[argument] = std::move(input);
  Block &body = function.getBody().front();
  for (Operation &op : body.without_terminator()) {
    Tensor result = evaluateOp(&op, llvm::map_to_vector(op.getOperands(), [&](Value operand) {
      return &std::as_const(tensors[operand]);
    }));
    tensors[op.getResult(0)] = std::move(result);
  }
  std::vector<Tensor> results;
  for (Value result : body.back().getOperands())
    results.push_back(tensors[result]);
  return results;
}

} // namespace sphere::interpreter
