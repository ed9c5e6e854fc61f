#include "passes/sharding/PlacementOptions.h"

using namespace mlir;

namespace sphere {
namespace {

/// What becomes of the leading operand's partial results.
enum class Terms : uint8_t { Carry, Scatter, Gather };

/// A placement in the making, which follows the operands' splits as far as the op allows.
class Draft {
public:
  /// An eager draft also moves the mesh axes that would leave partial sums, move later anyway, or
  /// share out the work unevenly.
  Draft(const Mesh &mesh, const ShardedOp &op, ArrayRef<bool> neededWhole, bool isEager)
      : mesh(mesh), op(op), neededWhole(neededWhole), isEager(isEager), placement(op.replicate()) {}

  void carry(const Shape &axes) { placement.result.partial = axes; }
  void displace(const Shape &axes) { llvm::append_range(displaced, axes); }

  void follow(size_t operand, const Layout &layout, bool leads) {
    for (auto [axis, split] : llvm::enumerate(layout.splits))
      if (split.isSharded() &&
          llvm::all_of(split.getMeshAxes(), [&](int64_t a) { return isFree(a); }) &&
          !followAxis(operand, int64_t(axis), split) && leads)
        displace(split.getMeshAxes());
  }

  /// One placement for each axis that the displaced mesh axes can move to. Only where there is none
  /// do their ranks all compute the same.
  std::vector<Placement> finish() {
    llvm::sort(placement.result.partial);
    std::vector<Placement> options;
    // An axis that a later op needs whole costs a second transpose, but may share the work out
    // better.
    for (bool isNeededWhole : {false, true})
      for (int64_t axis : llvm::reverse(llvm::seq(std::ssize(neededWhole))))
        if (!displaced.empty() && neededWhole[axis] == isNeededWhole)
          moveDisplacedTo(axis, options);
    if (options.empty())
      options.push_back(placement);
    return options;
  }

private:
  [[nodiscard]] bool isFree(int64_t meshAxis) const {
    return !placement.result.splitsOver(meshAxis) && !llvm::is_contained(displaced, meshAxis) &&
           !llvm::is_contained(placement.result.partial, meshAxis);
  }

  bool followAxis(size_t operand, int64_t axis, const Split &split) {
    int64_t factor = op.getRule().operands[operand][axis];
    std::optional<int64_t> resultAxis = op.findResultAxis(operand, axis);
    if (op.scatters(factor))
      return reduceAcrossRanks(factor, split);
    if (!resultAxis)
      return !isEager && op.canCut(factor) && reduceAcrossRanks(factor, split);
    Split &target = placement.result.splits[*resultAxis];
    const AxisMap *map = op.findMap(operand, axis);
    bool isUneven = map && !map->workBefore.empty() &&
                    findBusiestShare(*map, mapSplit(*map, split, target.getExtent())) *
                            double(split.getShards().size()) >=
                        map->toleratedImbalance;
    if (target.isSharded() || (isEager && (isUneven || neededWhole[*resultAxis])))
      return false;
    if (map && !map->getBoundary && llvm::any_of(op.getMaps(), [&](const AxisMap &other) {
          return other.resultAxis == map->resultAxis && other.getBoundary;
        }))
      return true;
    target = map ? mapSplit(*map, split, target.getExtent()) : split;
    return true;
  }

  [[nodiscard]] Split mapSplit(const AxisMap &map, const Split &split, int64_t extent) const {
    if (!map.getBoundary)
      return extent == split.getExtent() ? split : Split::evenly(mesh, split.getMeshAxes(), extent);
    Shape boundaries = llvm::map_to_vector(split.getBoundaries(), [&](int64_t boundary) {
      return std::clamp<int64_t>(map.getBoundary(boundary), 0, extent);
    });
    boundaries.front() = 0;
    boundaries.back() = extent;
    return Split::at(split.getMeshAxes(), boundaries);
  }

  bool reduceAcrossRanks(int64_t factor, const Split &split) {
    std::optional<Reduction> combiner = op.getOp().getCombiner();
    if (!combiner || placement.reduced.splits[factor].isSharded())
      return false;
    placement.reduced.splits[factor] = split;
    placement.result.reduction = *combiner;
    llvm::append_range(placement.result.partial, split.getMeshAxes());
    return true;
  }

  void moveDisplacedTo(int64_t axis, std::vector<Placement> &options) const {
    const Split &target = placement.result.splits[axis];
    if (op.scatters(axis) || target.getExtent() < 2)
      return;
    Shape meshAxes = target.getMeshAxes();
    llvm::append_range(meshAxes, displaced);
    Split split = op.splitFairly(mesh, axis, meshAxes);
    if (op.widen(axis, split) == split)
      options.emplace_back(placement).result.splits[axis] = split;
  }

  const Mesh &mesh;
  const ShardedOp &op;
  ArrayRef<bool> neededWhole;
  bool isEager;
  Placement placement;
  Shape displaced;
};

SmallVector<Terms> listUsesOfTerms(Primitive op, ArrayRef<const Layout *> operands, size_t leader) {
  const Shape &axes = operands[leader]->partial;
  if (axes.empty())
    return {Terms::Gather};
  auto marks =
      llvm::map_to_vector(operands, [&](const Layout *layout) { return carries(*layout, axes); });
  if (marks[leader] && op.isLinearIn(marks))
    return {Terms::Carry, Terms::Gather, Terms::Scatter};
  return {Terms::Gather, Terms::Scatter};
}

} // namespace

std::vector<Placement> listPlacements(const Mesh &mesh, const ShardedOp &op,
                                      ArrayRef<const Layout *> operands,
                                      ArrayRef<bool> neededWhole) {
  std::vector<Placement> options;
  for (auto [leader, layout] : llvm::enumerate(operands)) {
    if (layout->partial.empty() &&
        llvm::none_of(layout->splits, [](const Split &split) { return split.isSharded(); }))
      continue;
    // As in torch-harmonics, a scattering stencil is followed at once by its reduce-scatter, and by
    // the transpose that makes the channels whole again.
    auto producer = op.getOp()->getOperand(leader).getDefiningOp<Primitive>();
    bool endsScatter = producer && hasWindow(producer) && ShardedOp(producer).scatters();
    for (Terms terms : endsScatter ? SmallVector{Terms::Scatter}
                                   : listUsesOfTerms(op.getOp(), operands, leader)) {
      for (bool isEager : {endsScatter, true}) {
        Draft draft(mesh, op, neededWhole, isEager);
        if (terms == Terms::Carry)
          draft.carry(layout->partial);
        else if (terms == Terms::Scatter)
          draft.displace(layout->partial);
        draft.follow(leader, *layout, /*leads=*/true);
        for (auto [index, other] : llvm::enumerate(operands))
          draft.follow(index, *other, /*leads=*/false);
        for (Placement &placement : draft.finish())
          if (!llvm::is_contained(options, placement))
            options.push_back(std::move(placement));
      }
    }
  }
  if (options.empty())
    options.push_back(op.replicate());
  return options;
}

} // namespace sphere
