#include "passes/fusion/cuda/KernelForms.h"
#include "dialect/analysis/Graph.h"
#include "dialect/analysis/Kernels.h"

using namespace mlir;

namespace sphere::cuda {
namespace {

constexpr int64_t kMaxPointwiseDepth = 8;
/// With a longer stride between its lanes, a warp touches more than four cache lines.
constexpr int64_t kLongestNearStride = 4;
/// One thread writes all the fill values of a row. This many pad any row to 16 bytes.
constexpr int64_t kMaxFinishedFills = 7;
constexpr size_t kMaxFinishedRuns = 4;
/// A tile of a product reads each element once for this many multiply-adds.
constexpr double kTileReuse = 128;
constexpr double kWignerTileReuse = 32;

/// Returns the axis along which the last lanes of a warp run, in a tensor that is large.
int64_t findWarpAxis(ArrayRef<int64_t> shape) {
  int64_t axis = std::ssize(shape) - 1;
  while (product(shape.drop_front(axis)) < 32)
    --axis;
  return axis;
}

bool isPermutation(ArrayRef<int64_t> axes, int64_t rank) {
  return std::ranges::is_permutation(axes, countUp(0, rank));
}

/// Whether it reads each index once, in runs that rise. It may leave out a few of the last ones.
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
  return end > 0 && getShape(op.getInput())[op.getAxis()] - end <= kMaxFinishedFills &&
         runs.size() <= kMaxFinishedRuns && all.size() - end <= kMaxFinishedFills;
}

BandedOp findFeatures(Value operand) {
  auto stencil = operand.getDefiningOp<BandedOp>();
  bool fuses = stencil && !stencil.getSumming() && stencil->hasOneUse() &&
               stencil.getFilter().getBasis().getFunctionCount() <= kMaxFusedFunctions;
  return fuses ? stencil : BandedOp();
}

} // namespace

bool isPointwise(Operation *op) {
  auto contraction = dyn_cast_if_present<ContractOp>(op);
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

bool isTransposed(MapOp op, unsigned operand) {
  ArrayRef<int64_t> from = getShape(op.getOperand(operand));
  ArrayRef<int64_t> axes = op.getAxesOf(operand);
  if (product(from) < kLargeTensor || !isPermutation(axes, getRank(op)))
    return false;
  auto isFar = [&](int64_t axis) {
    int64_t read = product(from.drop_front(llvm::find(axes, axis) - axes.begin() + 1));
    int64_t written = product(getShape(op).drop_front(axis + 1));
    return read != written && std::max(read, written) > kLongestNearStride;
  };
  return isFar(axes[findWarpAxis(from)]) || isFar(findWarpAxis(getShape(op)));
}

bool isTransposition(Operation *op) {
  auto map = dyn_cast_if_present<MapOp>(op);
  return map && llvm::any_of(llvm::seq(map.getNumOperands()),
                             [&](unsigned operand) { return isTransposed(map, operand); });
}

double countAnchorReads(Operation *anchor) {
  double products = cast<Primitive>(anchor).countOperations() / 2;
  if (auto reduction = dyn_cast<MapReduceOp>(anchor))
    return double(ShapedType::getNumElements(reduction.getDomain()));
  if (auto stencil = dyn_cast<BandedOp>(anchor))
    return stencil.getSumming()
               ? products
               : products / double(stencil.getFilter().getBasis().getFunctionCount());
  if (isa<AttendOp>(anchor))
    return products / kAttendedCentres;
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
