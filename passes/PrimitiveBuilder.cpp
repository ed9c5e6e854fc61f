#include "passes/PrimitiveBuilder.h"

#include "dialect/analysis/Graph.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace sphere {
namespace {

SmallVector<Value> getValues(ArrayRef<Labelled> operands) {
  return llvm::map_to_vector(operands, [](const Labelled &operand) { return operand.value; });
}

Value getFirst(ValueRange elements) { return elements.front(); }

/// Operands whose labels are renumbered 0, 1, ...: first `leading`, then the others as they come.
struct Renumbered {
  Renumbered(ArrayRef<Labelled> original, ArrayRef<int64_t> leading)
      : operands(original), extents(leading.size()) {
    Shape order(leading);
    for (Labelled &operand : operands) {
      for (auto [label, extent] : llvm::zip(operand.labels, getShape(operand.value))) {
        if (!llvm::is_contained(order, label))
          order.push_back(label);
        label = llvm::find(order, label) - order.begin();
        extents.resize(order.size());
        extents[label] = extent;
      }
    }
  }

  SmallVector<Labelled> operands;
  Shape extents;
};

} // namespace

Rounding PrimitiveBuilder::getPrecision(Operation *op) {
  return llvm::TypeSwitch<Operation *, Rounding>(op)
      .Case<AttendOp, ContractOp, ComplexContractOp, GemmOp, OuterSumOp>(
          [](auto product) { return product.getPrecision(); })
      .Default(Rounding::Full);
}

Value PrimitiveBuilder::convertScalar(Value input, Type element) {
  Type from = input.getType();
  if (from == element)
    return input;
  // There is no direct way between the types of 16 bits, or between them and f64.
  if (!from.isF32() && !element.isF32())
    return convertScalar(convertScalar(input, getF32Type()), element);
  if (from.getIntOrFloatBitWidth() < element.getIntOrFloatBitWidth())
    return arith::ExtFOp::create(*this, element, input);
  return arith::TruncFOp::create(*this, element, input);
}

void PrimitiveBuilder::widenArithmetic(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block.without_terminator())) {
    if (!hasNarrowType(&op) || isa<arith::ConstantOp>(op))
      continue;
    Value result = op.getResult(0);
    Type type = result.getType();
    setInsertionPoint(&op);
    if (isa<arith::ExtFOp, arith::TruncFOp>(op)) {
      result.replaceAllUsesWith(convertScalar(op.getOperand(0), type));
    } else {
      for (OpOperand &operand : op.getOpOperands())
        operand.set(convertScalar(operand.get(), sphere::widen(operand.get().getType())));
      Value wide = clone(op)->getResult(0);
      wide.setType(sphere::widen(type));
      result.replaceAllUsesWith(convertScalar(wide, type));
    }
    op.erase();
  }
}

Type PrimitiveBuilder::buildRegion(Region &region, ArrayRef<Labelled> operands, Body body) {
  InsertionGuard guard(*this);
  Block *block = createBlock(&region);
  for (const Labelled &operand : operands)
    block->addArgument(getElementType(operand.value), getLoc());
  Type type = YieldOp::create(*this, body(block->getArguments())).getOperand(0).getType();
  widenArithmetic(*block);
  return type;
}

ArrayAttr PrimitiveBuilder::getAxisLists(ArrayRef<Labelled> operands) {
  return getArrayAttr(llvm::map_to_vector(operands, [&](const Labelled &operand) -> Attribute {
    return getDenseI64ArrayAttr(operand.labels);
  }));
}

Value PrimitiveBuilder::map(ArrayRef<int64_t> shape, ArrayRef<Labelled> operands, Body body) {
  auto op = MapOp::create(*this, RankedTensorType::get(shape, getF32Type()), getValues(operands),
                          getAxisLists(operands));
  op.getResult().setType(RankedTensorType::get(shape, buildRegion(op.getBody(), operands, body)));
  return op;
}

Value PrimitiveBuilder::reduce(Reduction kind, ArrayRef<int64_t> domain, ArrayRef<int64_t> reduced,
                               ArrayRef<Labelled> operands, Body body) {
  if (reduced.empty())
    return map(domain, operands, body);
  Shape shape;
  for (auto [axis, extent] : llvm::enumerate(domain))
    if (!llvm::is_contained(reduced, int64_t(axis)))
      shape.push_back(extent);
  Type element = getElementType(operands.front().value);
  if (llvm::is_contained(domain, 0))
    return fill(shape, element, kind == Reduction::Mean ? NAN : double(kind == Reduction::Product));
  auto op = MapReduceOp::create(*this, RankedTensorType::get(shape, element), getValues(operands),
                                getAxisLists(operands), kind, domain, reduced);
  buildRegion(op.getBody(), operands, body);
  return op;
}

Value PrimitiveBuilder::reduce(Reduction kind, Value input, ArrayRef<int64_t> reduced) {
  return reduce(kind, getShape(input), reduced, Labelled::inOrder(input), getFirst);
}

Value PrimitiveBuilder::contract(const Labelled &lhs, const Labelled &rhs,
                                 ArrayRef<int64_t> labels) {
  Renumbered all({lhs, rhs}, labels);
  ArrayRef<int64_t> shape = ArrayRef(all.extents).take_front(labels.size());
  Type element = getElementType(lhs.value);
  if (llvm::is_contained(all.extents, 0))
    return fill(shape, element, 0);
  return ContractOp::create(*this, RankedTensorType::get(shape, element), lhs.value, rhs.value,
                            all.operands[0].labels, all.operands[1].labels, precision);
}

Value PrimitiveBuilder::contractComplex(const Labelled &lhs, const Labelled &rhs,
                                        ArrayRef<int64_t> labels, int64_t parts) {
  Renumbered all({lhs, rhs}, labels);
  ArrayRef<int64_t> shape = ArrayRef(all.extents).take_front(labels.size());
  Type element = getElementType(lhs.value);
  if (llvm::is_contained(all.extents, 0))
    return fill(shape, element, 0);
  return ComplexContractOp::create(*this, RankedTensorType::get(shape, element), lhs.value,
                                   rhs.value, all.operands[0].labels, all.operands[1].labels,
                                   llvm::find(labels, parts) - labels.begin(), nullptr, precision);
}

Value PrimitiveBuilder::sumProducts(ArrayRef<Labelled> factors, ArrayRef<int64_t> labels) {
  Renumbered all(factors, labels);
  Shape reduced = countUp(std::ssize(labels), std::ssize(all.extents));
  // The innermost loop should be the one along which the largest factor is contiguous.
  const Labelled &largest = *llvm::max_element(all.operands, [](const auto &a, const auto &b) {
    return countElements(a.value) < countElements(b.value);
  });
  if (!labels.empty() && !largest.labels.empty() &&
      largest.labels.back() == std::ssize(labels) - 1) {
    Shape order = countUp(0, std::ssize(labels) - 1);
    llvm::append_range(order, reduced);
    order.push_back(largest.labels.back());
    all = Renumbered(all.operands, order);
    reduced = countUp(std::ssize(labels) - 1, std::ssize(order) - 1);
  }
  return reduce(Reduction::Sum, all.extents, reduced, all.operands, [&](ValueRange elements) {
    Value product = elements.front();
    for (Value element : elements.drop_front())
      product = arith::MulFOp::create(*this, product, element);
    return product;
  });
}

Value PrimitiveBuilder::copy(Value input) {
  return map(getShape(input), Labelled::inOrder(input), getFirst);
}

Value PrimitiveBuilder::convert(Value input, Type element) {
  if (getElementType(input) == element)
    return input;
  return map(getShape(input), Labelled::inOrder(input),
             [&](ValueRange x) { return convertScalar(x[0], element); });
}

Value PrimitiveBuilder::splitGroups(Value tensor, int64_t axis, int64_t groups) {
  if (groups == 1)
    return tensor;
  Shape shape(getShape(tensor));
  shape[axis] /= groups;
  shape.insert(shape.begin() + axis, groups);
  return reshape(tensor, shape);
}

Value PrimitiveBuilder::addBias(Value input, Value bias, int64_t axis) {
  if (!bias)
    return input;
  return map(getShape(input), {Labelled::inOrder(input), {bias, {axis}}},
             [&](ValueRange x) { return arith::AddFOp::create(*this, x[0], x[1]); });
}

Value PrimitiveBuilder::fill(ArrayRef<int64_t> shape, Type element, double value) {
  return map(shape, {}, [&](ValueRange) { return scalar(element, value); });
}

Value PrimitiveBuilder::reshape(Value input, ArrayRef<int64_t> shape) {
  return createOrFold<ReshapeOp>(RankedTensorType::get(shape, getElementType(input)), input);
}

Value PrimitiveBuilder::exchangeGrids(Value input) {
  Labelled given = Labelled::inOrder(input);
  Shape order = given.labels;
  std::rotate(order.end() - 4, order.end() - 2, order.end());
  return sumProducts(given, order);
}

Value PrimitiveBuilder::slice(Value input, int64_t axis, int64_t start, int64_t count) {
  return gather(input, axis, RangeAttr::get(getContext(), start, 1), count);
}

Value PrimitiveBuilder::gather(Value input, int64_t axis, Attribute indices, int64_t count) {
  Shape shape(getShape(input));
  shape[axis] = count;
  return GatherOp::create(*this, RankedTensorType::get(shape, getElementType(input)), input,
                          getI64IntegerAttr(axis), indices, /*fill=*/FloatAttr());
}

Value PrimitiveBuilder::gather(Value input, int64_t axis, const IndexRuns &runs,
                               std::optional<int64_t> shift, double fill) {
  auto op = gather(input, axis, RunsAttr::get(getContext(), runs, shift), runs.size())
                .getDefiningOp<GatherOp>();
  if (runs.hasFill())
    op.setFillAttr(getF64FloatAttr(fill));
  return op;
}

Value PrimitiveBuilder::table(Attribute recipe, Type element) {
  return TableOp::create(
      *this, RankedTensorType::get(tables::getTableShape(TableOp::getContent(recipe)), element),
      recipe);
}

Value PrimitiveBuilder::constant(ArrayRef<int64_t> shape, Type element, ArrayRef<double> values) {
  auto type = RankedTensorType::get(shape, element);
  return arith::ConstantOp::create(
      *this, element.isF64()
                 ? DenseElementsAttr::get(type, values)
                 : DenseElementsAttr::get(type, ArrayRef(llvm::to_vector_of<float>(values))));
}

Value PrimitiveBuilder::asComplex(Value parts) {
  return AsComplexOp::create(
      *this,
      RankedTensorType::get(getShape(parts).drop_back(), ComplexType::get(getElementType(parts))),
      parts);
}

Value PrimitiveBuilder::scalar(Type element, double value) {
  if (element.isInteger())
    return arith::ConstantOp::create(*this, getBoolAttr(value != 0));
  return arith::ConstantOp::create(*this, getFloatAttr(element, value));
}

void repeatForEachUse(Operation *op) {
  while (op->getResult(0).hasNUsesOrMore(2)) {
    OpOperand &use = *op->use_begin();
    use.set(OpBuilder(use.getOwner()).clone(*op)->getResult(0));
  }
}

} // namespace sphere
