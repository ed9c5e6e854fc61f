#include "passes/algorithms/FoldProjections.h"

using namespace mlir;

namespace sphere {
namespace {

/// Returns `op` if it mixes the channels of a real field. One of 16 bits must round as it is
/// written.
LinearOp asProjection(Operation *op) {
  auto linear = dyn_cast_if_present<LinearOp>(op);
  bool mixesChannels = linear && !isNarrow(linear) && !isComplex(linear) &&
                       resolveAxis(linear.getAxis(), getRank(linear)) == getRank(linear) - 3;
  return mixesChannels ? linear : LinearOp();
}

/// A `gradient` by a value is a second user, so this never removes a variable.
LinearOp findProducer(Value field) {
  return field.hasOneUse() ? asProjection(field.getDefiningOp()) : LinearOp();
}

LinearOp findConsumer(Value field) {
  return field.hasOneUse() ? asProjection(*field.user_begin()) : LinearOp();
}

/// With more inputs than outputs, the attention would have to take more channels than it did.
bool keepsWidth(LinearOp op) {
  return getShape(op.getWeight())[1] <= getShape(op.getWeight())[0] &&
         countElements(op.getWeight());
}

/// Returns `matrix` or its transpose, times a vector or a matrix.
Value multiply(ImplicitLocOpBuilder &builder, Value matrix, Value factor, bool transposes) {
  Shape shape(getShape(factor));
  shape.front() = getShape(matrix)[transposes ? 1 : 0];
  std::string rest = shape.size() == 2 ? "k" : "";
  return EinsumOp::create(builder, RankedTensorType::get(shape, getElementType(matrix)),
                          ValueRange{matrix, factor},
                          (transposes ? "ji,j" : "ij,j") + rest + "->i" + rest);
}

Value project(ImplicitLocOpBuilder &builder, Value field, Value weight, Value bias) {
  Shape shape(getShape(field));
  shape.end()[-3] = getShape(weight).front();
  return LinearOp::create(builder, RankedTensorType::get(shape, getElementType(field)), field,
                          weight, bias, -3);
}

/// The keys' bias adds one number to all scores of a query, which the softmax ignores. With one
/// head, q · (W x) = (Wᵀ q) · x also moves their weight into the projection of the queries.
void foldKeys(AttentionOp op) {
  LinearOp keys = findProducer(op->getOperand(1));
  LinearOp queries = findProducer(op->getOperand(0));
  if (!keys)
    return;
  keys.getBiasMutable().clear();
  if (!queries || op.getHeadCount() != 1 || !keepsWidth(keys))
    return;
  ImplicitLocOpBuilder builder(queries.getLoc(), op);
  auto fold = [&](Value factor) {
    return factor ? multiply(builder, keys.getWeight(), factor, /*transposes=*/true) : Value();
  };
  op->setAttr("scale", builder.getF64FloatAttr(op.getScoreFactor()));
  Value weight = fold(queries.getWeight());
  op->setOperand(0, project(builder, queries.getInput(), weight, fold(queries.getBias())));
  op->setOperand(1, keys.getInput());
  keys.erase();
  queries.erase();
}

bool hasWeightsThatAddUpToOne(AttentionOp op) {
  return op->getNumOperands() == 3 &&
         tables::Neighbourhoods(op.getPairs().getValue()).listLoneRings().empty();
}

/// A mean passes the values' bias on to the output's projection, and with one head their weight
/// too.
void foldValues(AttentionOp op) {
  Value means = op->getResult(0);
  LinearOp values = findProducer(op->getOperand(2));
  LinearOp output = findConsumer(means);
  if (!values || !output || (values.getBias() && !hasWeightsThatAddUpToOne(op)))
    return;
  ImplicitLocOpBuilder builder(output.getLoc(), output);
  if (values.getBias()) {
    Value moved = multiply(builder, output.getWeight(), values.getBias(), /*transposes=*/false);
    output.getBiasMutable().assign(
        output.getBias() ? arith::AddFOp::create(builder, moved, output.getBias()) : moved);
    values.getBiasMutable().clear();
  }
  if (op.getHeadCount() != 1 || !keepsWidth(values))
    return;
  output.getWeightMutable().assign(
      multiply(builder, output.getWeight(), values.getWeight(), /*transposes=*/false));
  op->setOperand(2, values.getInput());
  means.setType(RankedTensorType::get(*cast<ModelOp>(*op).inferShape(), getElementType(means)));
  values.erase();
}

} // namespace

void foldProjections(func::FuncOp function) {
  for (AttentionOp op : llvm::to_vector(function.getOps<AttentionOp>())) {
    if (op.hasLogSums())
      continue;
    foldKeys(op);
    foldValues(op);
  }
}

} // namespace sphere
