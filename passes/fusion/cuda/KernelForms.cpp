#include "passes/fusion/cuda/KernelForms.h"
#include "dialect/analysis/Graph.h"
#include "dialect/analysis/Kernels.h"

using namespace mlir;

namespace sphere::cuda {
namespace {

constexpr int64_t kMaxPointwiseDepth = 8;
constexpr int64_t kMinLibraryExtent = 128;
/// One thread writes all the fill values of a row.
constexpr int64_t kMaxFinishedFills = 2;
constexpr size_t kMaxFinishedRuns = 4;
/// A tile of a product reads each element once for this many multiply-adds.
constexpr double kTileReuse = 128;
constexpr double kWignerTileReuse = 32;

/// The stride of `group` as one axis of an operand: 0 if it has none of it, and nothing if the
/// labels do not make one axis.
std::optional<int64_t> findStride(ArrayRef<int64_t> group, ArrayRef<int64_t> operand,
                                  const ProductLabels &labels) {
  std::optional<int64_t> stride;
  int64_t inside = 1;
  for (int64_t label : llvm::reverse(group)) {
    if (labels.extents[label] == 1)
      continue;
    const auto *place = llvm::find(operand, label);
    int64_t own = place == operand.end() ? 0 : labels.count({place + 1, operand.end()});
    stride = stride.value_or(own);
    if (own != *stride * inside)
      return std::nullopt;
    inside *= labels.extents[label];
  }
  return stride.value_or(0);
}

std::optional<runtime::ProductCall::Operand>
findOperand(ArrayRef<int64_t> operand, ArrayRef<int64_t> batch, ArrayRef<int64_t> first,
            ArrayRef<int64_t> second, const ProductLabels &labels) {
  std::optional<int64_t> batchStride = findStride(batch, operand, labels);
  std::optional<int64_t> firstStride = findStride(first, operand, labels);
  std::optional<int64_t> secondStride = findStride(second, operand, labels);
  if (!batchStride || !firstStride || !secondStride || std::min(*firstStride, *secondStride) != 1 ||
      std::max(*firstStride, *secondStride) > INT32_MAX)
    return std::nullopt;
  return {{*firstStride == 1, std::max(*firstStride, *secondStride), *batchStride}};
}

bool isPermutation(ArrayRef<int64_t> axes, int64_t rank) {
  return std::ranges::is_permutation(axes, countUp(0, rank));
}

/// Whether it reads each index once, in runs that rise.
bool onlyMovesAndPads(GatherOp op) {
  IndexRuns all = op.getRuns();
  auto runs = llvm::filter_to_vector(all.get(), [](const IndexRun &run) { return !run.fills(); });
  std::ranges::sort(runs, {}, &IndexRun::start);
  int64_t end = 0;
  for (const IndexRun &run : runs) {
    if (run.start != end || (run.step != 1 && run.count > 1))
      return false;
    end += run.count;
  }
  return end == getShape(op.getInput())[op.getAxis()] && runs.size() <= kMaxFinishedRuns &&
         all.size() - end <= kMaxFinishedFills;
}

BandedOp findFeatures(Value operand) {
  auto stencil = operand.getDefiningOp<BandedOp>();
  bool fuses = stencil && !stencil.getSumming() && stencil->hasOneUse() &&
               stencil.getFilter().getBasis().getFunctionCount() <= kMaxFusedFunctions;
  return fuses ? stencil : BandedOp();
}

} // namespace

bool isPointwise(Operation *op) {
  auto contraction = dyn_cast<ContractOp>(op);
  if (!contraction)
    return getTraits(op).access >= Access::Pointwise;
  ProductLabels labels(contraction);
  return labels.count(labels.depth) <= kMaxPointwiseDepth && !getMixedStencil(contraction);
}

SmallVector<Operation *> listAnchors(KernelOp kernel) {
  return llvm::filter_to_vector(listPrimitives(kernel), std::not_fn(isPointwise));
}

BandedOp getMixedStencil(ContractOp op) {
  BandedOp stencil = findFeatures(op.getRhs());
  if (!stencil)
    return {};
  ArrayRef<int64_t> labels = op.getRhsLabels().drop_front(stencil.getBatchRank());
  auto isInLhs = [&](int64_t label) { return llvm::is_contained(op.getLhsLabels(), label); };
  return labels.front() >= getRank(op) && llvm::none_of(labels.drop_front(), isInLhs) ? stencil
                                                                                      : BandedOp();
}

BandedOp getFusedStencil(Operation *op) {
  if (auto mix = dyn_cast<ContractOp>(op))
    return getMixedStencil(mix);
  auto sum = dyn_cast<OuterSumOp>(op);
  BandedOp stencil = sum ? findFeatures(sum->getOperands().back()) : nullptr;
  if (!stencil)
    return {};
  ArrayRef<int64_t> labels = sum.getRhsLabels().drop_front(stencil.getBatchRank());
  bool sumsPoints =
      !llvm::is_contained(sum.getLhsLabels(), labels.front()) &&
      llvm::all_of(labels.drop_front(), [&](int64_t label) { return label >= getRank(sum); });
  return sumsPoints ? stencil : BandedOp();
}

std::optional<runtime::ProductCall> findLibraryProduct(ContractOp op) {
  if (op.getRhs().getDefiningOp<UnfoldOp>() || op.getLhs().getDefiningOp<UnfoldOp>() ||
      getMixedStencil(op) || op.getLhs() == op.getRhs())
    return std::nullopt;
  // The result must be [batch, rows, columns]; an operand may lack the batch.
  ProductLabels labels(op);
  int64_t end = getRank(op);
  auto takeRun = [&](ArrayRef<int64_t> role) {
    int64_t last = end;
    while (end > 0 && (llvm::is_contained(role, end - 1) || labels.extents[end - 1] == 1))
      --end;
    return countUp(end, last);
  };
  Shape columns = takeRun(labels.columns);
  Shape rows = takeRun(labels.rows);
  Shape batch = countUp(0, end);
  std::array extents = {labels.count(rows), labels.count(columns), labels.count(labels.depth)};
  auto lhs = findOperand(op.getLhsLabels(), batch, rows, labels.depth, labels);
  auto rhs = findOperand(op.getRhsLabels(), batch, labels.depth, columns, labels);
  if (!lhs || !rhs || std::ranges::min(extents) < kMinLibraryExtent ||
      std::max(std::ranges::max(extents), labels.count(batch)) > INT32_MAX)
    return std::nullopt;
  return runtime::ProductCall{labels.count(batch),
                              extents[0],
                              extents[1],
                              extents[2],
                              *lhs,
                              *rhs,
                              toElementType(getElementType(op))};
}

bool isLibraryCall(Operation *op) {
  auto contraction = dyn_cast<ContractOp>(op);
  return getTraits(op).isAlone() || (contraction && findLibraryProduct(contraction));
}

double countAnchorReads(Operation *anchor) {
  double products = cast<Primitive>(anchor).countOperations() / 2;
  if (auto reduction = dyn_cast<MapReduceOp>(anchor))
    return double(ShapedType::getNumElements(reduction.getDomain()));
  if (auto stencil = dyn_cast<BandedOp>(anchor))
    return stencil.getSumming()
               ? products
               : products / double(stencil.getFilter().getBasis().getFunctionCount());
  return products / (isa<WignerOp>(anchor) ? kWignerTileReuse : kTileReuse);
}

bool canFinish(Operation *user, Value value) {
  if (auto gather = dyn_cast<GatherOp>(user))
    return onlyMovesAndPads(gather);
  auto map = dyn_cast<MapOp>(user);
  if (!map)
    return isAlias(user);
  std::optional<ArrayRef<int64_t>> axes;
  for (auto [index, operand] : llvm::enumerate(map.getInputs())) {
    if (operand != value)
      continue;
    if (axes && *axes != map.getAxesOf(index))
      return false;
    axes = map.getAxesOf(index);
  }
  return isPermutation(*axes, getRank(map));
}

} // namespace sphere::cuda
