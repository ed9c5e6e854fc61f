#include "passes/sharding/Placement.h"

using namespace mlir;

namespace sphere {

/// Of writing a byte of the result, which mostly stays in the cache.
static constexpr double kResultBytePrice = 1;

bool carries(const Layout &layout, ArrayRef<int64_t> axes) {
  return !axes.empty() && layout.reduction == Reduction::Sum &&
         std::ranges::includes(layout.partial, axes);
}

double findBusiestShare(const AxisMap &map, const Split &split) {
  double most = 0;
  for (const IndexSet &shard : split.getShards())
    most =
        std::max(most, map.workBefore[shard.getHull().end] - map.workBefore[shard.getHull().begin]);
  return most == 0 ? 0 : most / map.workBefore.back();
}

Shape Placement::getCarriedAxes() const {
  return llvm::filter_to_vector(result.partial,
                                [&](int64_t axis) { return !reduced.splitsOver(axis); });
}

ShardedOp::ShardedOp(Operation *primitive)
    : op(cast<Primitive>(primitive)), rule(op.getIndexRule()), maps(op.getAxisMaps()),
      extents(getFactorExtents(op)) {
  for (auto [factor, kind] : llvm::enumerate(rule.factors)) {
    // A diagonal would need one mesh axis on two axes of its operand.
    bool isDiagonal = llvm::any_of(
        rule.operands, [&](const Shape &factors) { return llvm::count(factors, factor) > 1; });
    isCuttable.push_back(kind != FactorKind::Whole &&
                         (kind != FactorKind::Reduced || op.getCombiner()) && !isDiagonal);
  }
  for (const AxisMap &map : maps)
    isCuttable[map.resultAxis] = true;
}

const AxisMap *ShardedOp::findMap(size_t operand, int64_t axis) const {
  const AxisMap *found = llvm::find_if(
      maps, [&](const AxisMap &map) { return map.operand == operand && map.operandAxis == axis; });
  return found == maps.end() ? nullptr : found;
}

std::optional<int64_t> ShardedOp::findResultAxis(size_t operand, int64_t axis) const {
  if (const AxisMap *map = findMap(operand, axis))
    return map->resultAxis;
  int64_t factor = rule.operands[operand][axis];
  return factor < getRank(op->getResult(0)) && canCut(factor) ? std::optional(factor)
                                                              : std::nullopt;
}

std::optional<Split> ShardedOp::widen(int64_t axis, const Split &wanted) const {
  if (!canCut(axis))
    return wanted.isSharded() ? std::nullopt : std::optional(Split(wanted.getExtent()));
  for (const AxisMap &map : maps)
    if (map.resultAxis == axis && map.widen)
      return wanted.map(wanted.getExtent(), map.widen);
  return wanted;
}

Split ShardedOp::splitFairly(const Mesh &mesh, int64_t axis, const Shape &meshAxes) const {
  for (const AxisMap &map : maps)
    if (map.resultAxis == axis && !map.workBefore.empty())
      return Split::byWork(mesh, meshAxes, map.workBefore);
  return Split::evenly(mesh, meshAxes, getShape(op->getResult(0))[axis]);
}

Placement ShardedOp::replicate() const {
  return {Layout::replicate(getShape(op->getResult(0))), Layout::replicate(extents)};
}

std::optional<Placement> ShardedOp::placeFor(const Layout &wanted) const {
  Placement placement = replicate();
  for (auto [axis, split] : llvm::enumerate(wanted.splits)) {
    std::optional<Split> widened = widen(int64_t(axis), split);
    if (!widened)
      return std::nullopt;
    placement.result.splits[axis] = *widened;
  }
  return placement;
}

SmallVector<Layout> ShardedOp::getNeeds(const Placement &placement,
                                        ArrayRef<const Layout *> current) const {
  Shape carried = placement.getCarriedAxes();
  SmallVector<Layout> needs(op->getNumOperands());
  for (auto [operand, need] : llvm::enumerate(needs)) {
    for (auto [axis, extent] : llvm::enumerate(getShape(op->getOperand(operand)))) {
      int64_t factor = rule.operands[operand][axis];
      const Split &reduced = placement.reduced.splits[factor];
      const AxisMap *map = findMap(operand, int64_t(axis));
      if (reduced.isSharded() || !findResultAxis(operand, int64_t(axis)))
        need.splits.push_back(reduced);
      else if (map)
        need.splits.push_back(
            placement.result.splits[map->resultAxis].map(extent, map->getSources));
      else
        need.splits.push_back(placement.result.splits[factor]);
    }
    if (!carried.empty() && carries(*current[operand], carried))
      need.partial = carried;
  }
  for (const AxisMap &map : maps) {
    const Split &columns = placement.result.splits[map.resultAxis];
    if (!map.getPatches || !columns.isSharded())
      continue;
    for (const IndexSet &rings : placement.result.splits[map.resultAxis - 1].getShards())
      for (const IndexSet &shard : columns.getShards())
        needs[map.operand].patches.push_back(map.getPatches(rings.getHull(), shard.getHull()));
  }
  return needs;
}

SmallVector<Layout> ShardedOp::getNeeds(const Placement &placement, Layouts &layouts) const {
  return getNeeds(placement, llvm::map_to_vector(op->getOperands(), [&](Value operand) {
                    return &layouts.get(operand);
                  }));
}

double ShardedOp::getShare(const Placement &placement) const {
  double share = 1;
  for (const Split &split :
       llvm::concat<const Split>(placement.result.splits, placement.reduced.splits))
    share *= double(split.getLargestSize()) / double(std::max<int64_t>(1, split.getExtent()));
  llvm::SmallDenseSet<int64_t> weighed;
  for (const AxisMap &map : maps) {
    const Split &split = placement.result.splits[map.resultAxis];
    if (map.workBefore.empty() || map.workBefore.back() == 0 || split.getLargestSize() == 0)
      continue;
    // Several operands may map the same axis, whose work must count once.
    if (weighed.insert(map.resultAxis).second)
      share *=
          findBusiestShare(map, split) * double(split.getExtent()) / double(split.getLargestSize());
  }
  return share;
}

double ShardedOp::getPrice(const Placement &placement) const {
  if (!operations)
    operations = op.countOperations();
  int64_t bytes =
      placement.result.countLargestShard() * getElementBytes(getElementType(op->getResult(0)));
  return *operations * getShare(placement) + kResultBytePrice * double(bytes);
}

Placement ShardedOp::read(Layouts &layouts) const {
  return {layouts.get(op->getResult(0)),
          layouts.get(op->getAttrOfType<ShardingAttr>(kReducedAttr), extents)};
}

void ShardedOp::write(Operation *op, const Placement &placement, const Layouts &layouts) {
  op->setAttr(kShardingAttr, layouts.getAttr(placement.result));
  if (placement.reducesAcrossRanks())
    op->setAttr(kReducedAttr, layouts.getAttr(placement.reduced));
  else
    op->removeAttr(kReducedAttr);
}

} // namespace sphere
