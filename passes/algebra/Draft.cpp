#include "passes/algebra/Draft.h"

using namespace mlir;

namespace sphere {
namespace {

int64_t findPosition(ArrayRef<int64_t> labels, int64_t label) {
  return llvm::find(labels, label) - labels.begin();
}

Shape findPositions(ArrayRef<int64_t> labels, ArrayRef<int64_t> some) {
  return llvm::map_to_vector(some, [&](int64_t label) { return findPosition(labels, label); });
}

Shape getExtents(ArrayRef<int64_t> labels, ArrayRef<int64_t> extents) {
  return llvm::map_to_vector(labels, [&](int64_t label) { return extents[label]; });
}

template <typename Op> void setAxes(Op op, ArrayRef<Labelled> operands, ArrayRef<int64_t> domain) {
  Builder builder(op);
  op.setOperandAxesAttr(
      builder.getArrayAttr(llvm::map_to_vector(operands, [&](const Labelled &operand) -> Attribute {
        return builder.getDenseI64ArrayAttr(findPositions(domain, operand.labels));
      })));
}

/// Puts the reduced labels among the result's as the largest operand has them, so that the
/// innermost loop runs along its last axis.
Shape orderDomain(ArrayRef<Labelled> operands, ArrayRef<int64_t> labels,
                  ArrayRef<int64_t> reduced) {
  Shape domain(labels);
  const Labelled *largest = std::ranges::max_element(
      operands, {}, [](const Labelled &operand) { return countElements(operand.value); });
  int64_t next = std::ssize(domain);
  for (int64_t label : llvm::reverse(largest == operands.end() ? Shape() : largest->labels)) {
    if (!llvm::is_contained(domain, label))
      domain.insert(domain.begin() + next, label);
    next = findPosition(domain, label);
  }
  for (int64_t label : reduced)
    if (!llvm::is_contained(domain, label))
      domain.insert(domain.begin(), label);
  return domain;
}

} // namespace

bool takesAnyOrder(Operation *op) {
  return isa<ContractOp, ComplexContractOp, MapOp, MapReduceOp>(op);
}

std::optional<int64_t> findParts(Operation *op) {
  auto product = dyn_cast<ComplexContractOp>(op);
  return product ? std::optional(product.getPartLabel()) : std::nullopt;
}

Draft::~Draft() {
  if (!isCommitted)
    for (Operation *op : llvm::reverse(newOps))
      op->erase();
}

Value Draft::record(Value result) {
  newOps.push_back(result.getDefiningOp());
  return result;
}

Value Draft::clone(Operation *op, ValueRange operands, ArrayRef<int64_t> shape) {
  Value result = builder.clone(*op)->getResult(0);
  result.getDefiningOp()->setOperands(operands);
  result.setType(RankedTensorType::get(shape, getElementType(result)));
  return record(result);
}

Value Draft::multiply(Operation *op, const Labelled &lhs, const Labelled &rhs,
                      ArrayRef<int64_t> labels, std::optional<int64_t> parts) {
  builder.setLoc(op->getLoc());
  builder.precision = PrimitiveBuilder::getPrecision(op);
  return record(parts ? builder.contractComplex(lhs, rhs, labels, *parts)
                      : builder.contract(lhs, rhs, labels));
}

Value Draft::rebuild(Operation *op, ArrayRef<Labelled> operands, ArrayRef<int64_t> labels,
                     ArrayRef<int64_t> extents) {
  if (isa<ContractOp, ComplexContractOp>(op))
    return multiply(op, operands[0], operands[1], labels, findParts(op));
  int64_t rank = getRank(op->getResult(0));
  Value result =
      clone(op, llvm::map_to_vector(operands, [](const Labelled &some) { return some.value; }),
            getExtents(labels, extents));
  if (auto map = result.getDefiningOp<MapOp>()) {
    setAxes(map, operands, labels);
  } else if (auto reduction = result.getDefiningOp<MapReduceOp>()) {
    Shape reduced = countUp(rank, rank + std::ssize(reduction.getReduced()));
    Shape domain = orderDomain(operands, labels, reduced);
    reduced = findPositions(domain, reduced);
    llvm::sort(reduced);
    setAxes(reduction, operands, domain);
    reduction.setDomain(getExtents(domain, extents));
    reduction.setReduced(reduced);
  } else if (auto gather = result.getDefiningOp<GatherOp>()) {
    // A slice also passes conversions.
    result.setType(gather.getType().clone(getElementType(gather.getInput())));
    gather.setAxis(findPosition(labels, int64_t(gather.getAxis())));
  } else if (auto concat = result.getDefiningOp<ConcatOp>()) {
    concat.setAxis(findPosition(labels, resolveAxis(concat.getAxis(), rank)));
  }
  return result;
}

Value Draft::arrange(const Labelled &tensor, ArrayRef<int64_t> order) {
  if (order.equals(tensor.labels))
    return tensor.value;
  Shape shape = getExtents(findPositions(tensor.labels, order), getShape(tensor.value));
  return record(builder.map(shape, {{tensor.value, findPositions(order, tensor.labels)}},
                            [](ValueRange x) { return x[0]; }));
}

Value Draft::add(Value a, Value b) {
  return record(
      builder.map(getShape(a), {Labelled::inOrder(a), Labelled::inOrder(b)},
                  [&](ValueRange x) { return arith::AddFOp::create(builder, x[0], x[1]); }));
}

Value Draft::negate(Value input) {
  return record(builder.map(getShape(input), Labelled::inOrder(input),
                            [&](ValueRange x) { return arith::NegFOp::create(builder, x[0]); }));
}

bool Draft::fitsLimits() const {
  return llvm::all_of(newOps, [](Operation *op) {
    double elements = 1;
    for (int64_t extent : getShape(op->getResult(0)))
      elements *= double(extent);
    return getRank(op->getResult(0)) <= kMaxRank && elements <= double(kMaxElements);
  });
}

void Draft::commit() {
  for (auto [from, to] : llvm::zip(oldResults, newResults))
    from.replaceAllUsesWith(to);
  for (Operation *op : oldOps)
    op->dropAllReferences();
  for (Operation *op : oldOps)
    op->erase();
  isCommitted = true;
}

} // namespace sphere
