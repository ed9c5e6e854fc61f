#include "dialect/primitives/ProductLabels.h"
#include "passes/Passes.h"
#include "passes/PrimitiveBuilder.h"
#include "passes/fusion/ComplexProducts.h"
#include "passes/fusion/OuterSums.h"
#include "passes/fusion/Rounding.h"
#include "passes/schedule/cpu/ProductUnits.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_ASSIGNLAYOUTS
#include "passes/Passes.h.inc"

namespace {

/// The labels of `operand` that `other` lacks.
Shape getOwnLabels(const Labelled &operand, const Labelled &other) {
  return llvm::filter_to_vector(
      operand.labels, [&](int64_t label) { return !llvm::is_contained(other.labels, label); });
}

Shape moveToEnd(Shape labels, int64_t label) {
  llvm::erase(labels, label);
  labels.push_back(label);
  return labels;
}

bool sums(ContractOp op) {
  return llvm::any_of(op.getLhsLabels(), [&](int64_t label) { return label >= getRank(op); });
}

Value assignLayout(ContractOp op, TargetAttr target) {
  PrimitiveBuilder builder(op);
  Labelled lhs{op.getLhs(), Shape(op.getLhsLabels())};
  Labelled rhs{op.getRhs(), Shape(op.getRhsLabels())};
  Shape labels = countUp(0, getRank(op));
  int64_t last = getRank(op) - 1;
  if (llvm::is_contained(getOwnLabels(lhs, rhs), last))
    std::swap(lhs, rhs);

  Shape columns = getOwnLabels(rhs, lhs);
  int64_t column = columns.empty() || llvm::is_contained(columns, last) ? last : columns.back();
  bool isInPlace = !columns.empty() && column == last && rhs.labels.back() == last;
  if (!isInPlace && (columns.empty() || getOwnLabels(lhs, rhs).empty()))
    return builder.sumProducts({lhs, rhs}, labels);

  // A GPU's kernel also reads an operand along its depth.
  if (rhs.labels.back() != column && (target.hasVectors() || rhs.labels.back() <= last)) {
    Shape order = moveToEnd(rhs.labels, column);
    rhs = {builder.sumProducts(rhs, order), order};
  }
  Shape order = moveToEnd(labels, column);
  Value product = builder.contract(lhs, rhs, order);
  return column == last ? product : builder.sumProducts({{product, order}}, labels);
}

/// Short rows would leave most lanes of a wide product idle, so all its columns become one axis.
/// That ends its fusion, which costs little beside the product.
void joinShortRows(ContractOp op, TargetAttr target) {
  constexpr int64_t kWide = 96;
  constexpr double kLeastGain = 1.5;
  // Features and windows would have to be stored.
  constexpr int64_t kLargestExpansion = 64 << 20;
  if (isExpansion(op.getRhs()) && countBytes(op.getRhs()) > kLargestExpansion)
    return;
  ProductLabels roles(op);
  int64_t width = 2 * target.getVectorBytes() / getElementBytes(getElementType(op));
  int64_t columns = roles.count(roles.columns);
  int64_t length = getShape(op).back();
  // The two planes of a spectrum share a strip.
  int64_t planes = getRank(op) > 1 && getShape(op).end()[-2] == 2 ? 2 : 1;
  auto countLanes = [&](int64_t extent) { return double(roundUp(extent, width / planes)); };
  if (std::min(roles.count(roles.rows), roles.count(roles.depth)) < kWide || columns == 0 ||
      countLanes(length) / double(length) < kLeastGain * countLanes(columns) / double(columns))
    return;
  PrimitiveBuilder builder(op);
  auto join = [&](ArrayRef<int64_t> own) {
    Shape labels = llvm::to_vector(llvm::concat<const int64_t>(roles.batch, own));
    Shape all = labels;
    all.append(roles.columns);
    labels.push_back(roles.columns.back());
    return std::pair(all, labels);
  };
  auto [rhsOrder, rhsLabels] = join(roles.depth);
  auto [order, labels] = join(roles.rows);
  Shape shape = roles.getExtents(rhsLabels);
  shape.back() = columns;
  Value rhs = builder.reshape(
      builder.sumProducts({{op.getRhs(), Shape(op.getRhsLabels())}}, rhsOrder), shape);
  Value product =
      builder.contract({op.getLhs(), Shape(op.getLhsLabels())}, {rhs, rhsLabels}, labels);
  op.replaceAllUsesWith(builder.sumProducts(
      {{builder.reshape(product, roles.getExtents(order)), order}}, countUp(0, getRank(op))));
  op.erase();
}

template <typename Op> void permitRounding(Op op, TargetAttr target) {
  if (Rounding permitted = findPermittedRounding(op, target); permitted > op.getPrecision())
    op.setPrecision(permitted);
}

/// Each work item of a packed product reads all weights, so they are turned and rounded only once.
void arrangeWeights(ContractOp op, TargetAttr target) {
  std::optional<cpu::ProductUnit> unit = cpu::choosePackedUnit(
      op, target, target.getVectorBytes() / getElementBytes(getElementType(op)));
  if (!unit)
    return;
  PrimitiveBuilder builder(op);
  Value weights = op.getLhs();
  if (Operation *cast = weights.getDefiningOp();
      getTraits(cast).widens && getElementType(cast->getOperand(0)).isBF16())
    weights = cast->getOperand(0);
  else if (cpu::roundsToBf16(*unit))
    weights = builder.convert(weights, builder.getBF16Type());
  ProductLabels roles(op);
  Shape order = llvm::to_vector(llvm::concat<int64_t>(roles.batch, roles.rows, roles.depth));
  auto dropUnits = [&](ArrayRef<int64_t> labels) {
    return llvm::filter_to_vector(labels, [&](int64_t label) { return roles.extents[label] > 1; });
  };
  if (!ArrayRef(dropUnits(op.getLhsLabels()))
           .take_back(dropUnits(roles.depth).size())
           .equals(dropUnits(roles.depth))) {
    Shape axes = llvm::map_to_vector(op.getLhsLabels(), [&](int64_t label) -> int64_t {
      return llvm::find(order, label) - order.begin();
    });
    weights =
        builder.map(roles.getExtents(order), {{weights, axes}}, [](ValueRange x) { return x[0]; });
    op.setLhsLabels(order);
  }
  op.getLhsMutable().assign(weights);
}

struct AssignLayoutsPass final : impl::AssignLayoutsBase<AssignLayoutsPass> {
  using AssignLayoutsBase::AssignLayoutsBase;

  /// Those that are in kernels already are left out.
  template <typename Op> SmallVector<Op> listProducts() {
    SmallVector<Op> products;
    for (func::FuncOp graph : listGraphs(getOperation()))
      llvm::append_range(products, graph.getOps<Op>());
    return products;
  }

  void runOnOperation() override {
    TargetAttr target = getTarget(getOperation(), defaultsToCuda);
    for (ComplexContractOp op : listProducts<ComplexContractOp>()) {
      permitRounding(op, target);
      if (Value replacement = arrangeComplexProduct(op, target); replacement != op) {
        op.replaceAllUsesWith(replacement);
        op.erase();
      }
    }
    for (ContractOp op : listProducts<ContractOp>()) {
      permitRounding(op, target);
      Value replacement = accumulateInTiles(op, target);
      if (!replacement && target.hasVectors() && !sums(op))
        replacement = PrimitiveBuilder(op).sumProducts(
            {{op.getLhs(), Shape(op.getLhsLabels())}, {op.getRhs(), Shape(op.getRhsLabels())}},
            countUp(0, getRank(op)));
      if (replacement || !op.hasKernelLayout()) {
        op.replaceAllUsesWith(replacement ? replacement : assignLayout(op, target));
        op.erase();
      }
    }
    if (!target.hasVectors())
      return;
    for (auto arrange : {joinShortRows, arrangeWeights})
      for (ContractOp op : listProducts<ContractOp>())
        arrange(op, target);
  }
};

} // namespace
} // namespace sphere
