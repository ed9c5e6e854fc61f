#include "passes/Passes.h"
#include "passes/PrimitiveBuilder.h"
#include "passes/fusion/OuterSums.h"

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

Value assignLayout(ContractOp op) {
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

  if (rhs.labels.back() != column) {
    Shape order = moveToEnd(rhs.labels, column);
    rhs = {builder.sumProducts(rhs, order), order};
  }
  Shape order = moveToEnd(labels, column);
  Value product = builder.contract(lhs, rhs, order);
  return column == last ? product : builder.sumProducts({{product, order}}, labels);
}

struct AssignLayoutsPass final : impl::AssignLayoutsBase<AssignLayoutsPass> {
  using AssignLayoutsBase::AssignLayoutsBase;

  void runOnOperation() override {
    TargetAttr target = getTarget(getOperation(), defaultsToCuda);
    for (ContractOp op : llvm::to_vector(getOperation().getOps<ContractOp>())) {
      Value replacement = accumulateInTiles(op, target);
      if (!replacement && target.hasVectors() && !sums(op))
        replacement = PrimitiveBuilder(op).sumProducts(
            {{op.getLhs(), Shape(op.getLhsLabels())}, {op.getRhs(), Shape(op.getRhsLabels())}},
            countUp(0, getRank(op)));
      if (replacement || !op.hasKernelLayout()) {
        op.replaceAllUsesWith(replacement ? replacement : assignLayout(op));
        op.erase();
      }
    }
  }
};

} // namespace
} // namespace sphere
