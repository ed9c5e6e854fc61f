#include "dialect/interpreter/Interpreter.h"

#include "dialect/analysis/Graph.h"
#include "dialect/interpreter/Evaluate.h"
#include "dialect/model/Einsum.h"
#include "runtime/tables/Points.h"

#include "mlir/IR/TypeUtilities.h"

#include <numbers>

using namespace mlir;

#include "dialect/Interpretable.cpp.inc"

namespace sphere::interpreter {

std::vector<double> listAreas(const tables::Grid &grid) {
  auto rings = tables::getRings(grid);
  tables::Points points(grid);
  std::vector<double> areas(grid.countPoints());
  for (auto [point, area] : llvm::enumerate(areas)) {
    int64_t ring = points.locate(int64_t(point)).ring;
    area = rings->weights[ring] / double(2 * grid.getLength(ring));
  }
  return areas;
}

static void evaluate(IntegrateOp op, Operands operands, Tensor &result) {
  std::vector<double> areas = listAreas(op.getGrid().getValue());
  double whole = op.getMean() ? 1 : 4 * std::numbers::pi;
  for (auto [i, value] : llvm::enumerate(operands[0]->values))
    result.values[i / areas.size()] += value * areas[i % areas.size()] * whole;
}

static void evaluate(LinearOp op, Operands operands, Tensor &result) {
  int64_t axis = resolveAxis(op.getAxis(), std::ssize(result.shape));
  forEachIndex(result.shape, [&](const Shape &index) {
    double sum = op.getBias() ? operands[2]->values[index[axis]] : 0;
    Shape source = index;
    for (source[axis] = 0; source[axis] < operands[0]->shape[axis]; ++source[axis])
      sum += at(*operands[1], {index[axis], source[axis]}) * at(*operands[0], source);
    at(result, index) = sum;
  });
}

static void evaluate(ConvOp op, Operands operands, Tensor &result) {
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

static void evaluate(EinsumOp op, Operands operands, Tensor &result) {
  Einsum einsum = getEinsum(op);
  forEachIndex(einsum.extents, [&](const Shape &index) {
    auto locate = [](auto &tensor, Shape place) {
      place.resize(tensor.shape.size(), 0);
      return &at(tensor, place);
    };
    Complex product = 1;
    for (auto [input, operand, labels] :
         llvm::zip(op.getInputs(), operands, einsum.operandLabels)) {
      const double *parts = locate(*operand, pick(index, labels));
      product = isComplex(input) ? product * Complex(parts[0], parts[1]) : product * parts[0];
    }
    double *sum = locate(result, Shape(ArrayRef(index).take_front(einsum.resultRank)));
    sum[0] += product.real();
    if (isComplex(op))
      sum[1] += product.imag();
  });
}

static void evaluate(SliceOp op, Operands operands, Tensor &result) {
  int64_t axis = resolveAxis(op.getAxis(), std::ssize(result.shape));
  forEachIndex(result.shape, [&](const Shape &index) {
    Shape source = index;
    source[axis] = int64_t(op.getStart()) + index[axis] * int64_t(op.getStep());
    at(result, index) = at(*operands[0], source);
  });
}

static void evaluate(TakeOp op, Operands operands, Tensor &result) {
  int64_t axis = resolveAxis(op.getAxis(), std::ssize(result.shape));
  forEachIndex(result.shape, [&](const Shape &index) {
    Shape source = index;
    source[axis] = op.getIndices()[index[axis]];
    at(result, index) =
        source[axis] < 0 ? op.getFillAttr().getValueAsDouble() : at(*operands[0], source);
  });
}

void reduce(Reduction kind, ArrayRef<int64_t> domain, ArrayRef<int64_t> axes,
            function_ref<double(const Shape &)> getTerm, Tensor &result) {
  Shape kept = countUp(0, std::ssize(domain));
  for (int64_t axis : axes)
    llvm::erase(kept, resolveAxis(axis, std::ssize(domain)));
  if (kind == Reduction::Product)
    llvm::fill(result.values, 1);
  if (kind == Reduction::Max || kind == Reduction::Min)
    llvm::fill(result.values, kind == Reduction::Max ? -HUGE_VAL : HUGE_VAL);
  forEachIndex(domain, [&](const Shape &index) {
    double &total = at(result, pick(index, kept));
    double value = getTerm(index);
    if (kind == Reduction::Sum || kind == Reduction::Mean)
      total += value;
    else if (kind == Reduction::Product)
      total *= value;
    else if (std::isnan(value) || (kind == Reduction::Max ? value > total : value < total))
      total = value;
  });
  if (kind == Reduction::Mean)
    for (double &total : result.values)
      total /= double(ShapedType::getNumElements(domain)) / double(result.values.size());
}

static void evaluate(ReduceOp op, Operands operands, Tensor &result) {
  auto getTerm = [&](const Shape &index) { return at(*operands[0], index); };
  reduce(op.getKind(), operands[0]->shape, op.getAxes(), getTerm, result);
}

static void evaluate(BroadcastOp op, Operands operands, Tensor &result) {
  forEachIndex(result.shape, [&](const Shape &index) {
    at(result, index) = at(*operands[0], pick(index, op.getAxes()));
  });
}

template <typename Op>
  requires llvm::is_one_of<Op, ReshardOp, AsRealOp, AsComplexOp, KnownOp>::value
static void evaluate(Op, Operands operands, Tensor &result) {
  result.values = operands[0]->values;
}

template <typename Op>
  requires llvm::is_one_of<Op, LatitudesOp, LongitudesOp, WeightsOp, DegreesOp, OrdersOp>::value
static void evaluate(Op op, Operands, Tensor &result) {
  llvm::copy(op.listValues(), result.values.begin());
}

static void evaluate(TableOp op, Operands, Tensor &result) {
  tables::fillTable({TableOp::getContent(op.getRecipe()), ElementType::F64}, result.values.data());
}

template <typename Op> using OtherModel = Model<Op, false>;

void registerModels(DialectRegistry &registry) {
  attachModels<OtherModel>(registry);
  registerPrimitiveModels(registry);
}

LogicalResult verifyInterpretable(func::FuncOp function) {
  for (Operation &op : function.getBody().front().without_terminator()) {
    if (auto loop = dyn_cast<LoopOp>(op)) {
      if (failed(verifyInterpretable(loop.getGraph())))
        return failure();
      continue;
    }
    if (isa<GradientOp>(op))
      return op.emitOpError(
          "cannot run in the interpreter, which has no gradients; use the target cpu or cuda");
    if ((!isa<Interpretable>(op) && !isElementwise(&op)) ||
        (isa<DiscoOp>(op) && cast<DiscoOp>(op).getThroughAttr()))
      return op.emitOpError(
          "is internal to the compiler; the interpreter runs model ops and primitives only");
    auto stopAtSamples = [](BasisAttr basis) {
      return WalkResult(success(basis.getKind() != tables::BasisKind::Sampled));
    };
    if (op.getAttrDictionary().walk(stopAtSamples).wasInterrupted())
      return op.emitOpError("has a sampled basis, which the interpreter cannot evaluate");
  }
  return success();
}

Tensor interpret(Operation *op, Operands operands) {
  Value value = op->getResult(0);
  Tensor result(isa<ShapedType>(value.getType()) ? getStoredShape(value) : Shape());
  if (worksByParts(op) && isComplex(value))
    evaluateByParts(cast<Interpretable>(op), operands, result);
  else if (auto interpretable = dyn_cast<Interpretable>(op))
    interpretable.interpret(operands, result);
  else
    evaluateElementwise(op, operands, result);
  // A kernel has the result in f32, and rounds that.
  if (Type element = getElementTypeOrSelf(value); isNarrow(element))
    withStoredType(toElementType(element), [&]<typename T>(T) {
      for (double &number : result.values)
        number = T(float(number));
    });
  return result;
}

std::vector<Tensor> interpret(Region &body, std::vector<Tensor> inputs) {
  DenseMap<Value, Tensor> tensors;
  for (auto [argument, input] : llvm::zip(body.getArguments(), inputs))
    tensors[argument] = std::move(input);
  for (Operation &op : body.front().without_terminator()) {
    auto operands = llvm::map_to_vector(
        op.getOperands(), [&](Value operand) { return &std::as_const(tensors[operand]); });
    if (auto loop = dyn_cast<LoopOp>(op)) {
      for (auto [value, result] : llvm::zip(op.getResults(), interpretLoop(loop, operands)))
        tensors[value] = std::move(result);
      continue;
    }
    Tensor result = interpret(&op, operands);
    tensors[op.getResult(0)] = std::move(result);
  }
  std::vector<Tensor> results;
  for (Value result : body.front().back().getOperands())
    results.push_back(tensors[result]);
  return results;
}

} // namespace sphere::interpreter
