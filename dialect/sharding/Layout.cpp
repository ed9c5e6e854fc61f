#include "dialect/sharding/Layout.h"

using namespace mlir;

namespace sphere {

Shape getEvenBoundaries(int64_t extent, int64_t shards) {
  return llvm::map_to_vector(llvm::seq(shards + 1), [&](int64_t i) {
    return i * (extent / shards) + std::min(i, extent % shards);
  });
}

static Shape getEvenBoundaries(const Mesh &mesh, ArrayRef<int64_t> axes, int64_t extent) {
  return mesh.addSparedShards(axes, getEvenBoundaries(extent, mesh.countWorkingShards(axes)));
}

Split::Split(int64_t extent, Shape axes, std::vector<IndexSet> sets)
    : extent(extent), meshAxes(std::move(axes)) {
  Shards all{std::move(sets), {0}};
  bool areInOrder = true;
  for (const IndexSet &set : all.sets) {
    int64_t begin = all.boundaries.back();
    all.boundaries.push_back(begin + set.size());
    areInOrder &= set.empty() || set.getHull() == Interval{begin, all.boundaries.back()};
    all.largestSize = std::max(all.largestSize, set.size());
  }
  if (!areInOrder || all.boundaries.back() != extent)
    all.boundaries.clear();
  shards = std::make_shared<const Shards>(std::move(all));
}

Split Split::at(Shape meshAxes, ArrayRef<int64_t> boundaries) {
  std::vector<IndexSet> sets;
  for (auto [begin, end] : llvm::zip(boundaries, boundaries.drop_front()))
    sets.emplace_back(begin, end);
  return {boundaries.back(), std::move(meshAxes), std::move(sets)};
}

Split Split::evenly(const Mesh &mesh, Shape meshAxes, int64_t extent) {
  Shape boundaries = getEvenBoundaries(mesh, meshAxes, extent);
  return at(std::move(meshAxes), boundaries);
}

Split Split::byWork(const Mesh &mesh, Shape meshAxes, ArrayRef<double> workBefore) {
  int64_t shards = mesh.countWorkingShards(meshAxes);
  Shape boundaries = getEvenBoundaries(std::ssize(workBefore) - 1, shards);
  for (int64_t i = 1; i < shards && workBefore.back() > 0; ++i) {
    double wanted = workBefore.back() * double(i) / double(shards);
    const double *above = llvm::lower_bound(workBefore.drop_front(), wanted);
    boundaries[i] = above - workBefore.begin() - int(*above - wanted > wanted - above[-1]);
  }
  boundaries = mesh.addSparedShards(meshAxes, boundaries);
  return at(std::move(meshAxes), boundaries);
}

/// Order m has a coefficient for each degree from m on. The degrees are the axis before the orders,
/// and without such an axis they are as many as the orders.
static Split splitOrders(const Mesh &mesh, Shape meshAxes, ArrayRef<int64_t> shape, size_t axis) {
  int64_t degrees = shape[axis > 0 ? axis - 1 : axis];
  // Later orders have no work, or belong to no grid, so they go to the last shard.
  int64_t orders = std::min({shape[axis], degrees, tables::kMaxLongitudes});
  std::vector<double> before = {0};
  for (int64_t order : llvm::seq(orders))
    before.push_back(before.back() + double(degrees - order));
  Shape boundaries(Split::byWork(mesh, meshAxes, before).getBoundaries());
  boundaries.back() = shape[axis];
  return Split::at(std::move(meshAxes), boundaries);
}

bool Split::operator==(const Split &other) const {
  return extent == other.extent && meshAxes == other.meshAxes &&
         (shards == other.shards || shards->sets == other.shards->sets);
}

Split Split::map(int64_t newExtent, function_ref<IndexSet(const IndexSet &)> change) const {
  std::vector<IndexSet> sets;
  llvm::transform(shards->sets, std::back_inserter(sets), change);
  return {newExtent, meshAxes, std::move(sets)};
}

Layout Layout::replicate(ArrayRef<int64_t> shape) { return {llvm::to_vector_of<Split>(shape)}; }

Shape Layout::getShape() const {
  return llvm::map_to_vector(splits, [](const Split &split) { return split.getExtent(); });
}

SmallVector<IndexSet> Layout::getHeld(const Mesh &mesh, int64_t rank) const {
  return llvm::map_to_vector(splits, [&](const Split &split) { return split.getHeld(mesh, rank); });
}

SmallVector<SmallVector<IndexSet>, 1> Layout::listBlocks(const Mesh &mesh, int64_t rank) const {
  SmallVector<IndexSet> held = getHeld(mesh, rank);
  if (patches.empty())
    return {held};
  Shape axes = splits.end()[-2].getMeshAxes();
  axes.append(splits.back().getMeshAxes());
  return llvm::map_to_vector<1>(patches[mesh.getShard(axes, rank)], [&](const Patch &patch) {
    SmallVector<IndexSet> block = held;
    block.end()[-2] = block.end()[-2].intersect(IndexSet(patch.rings));
    block.back() = block.back().intersect(IndexSet(patch.columns));
    return block;
  });
}

int64_t Layout::countLargestShard() const {
  int64_t count = 1;
  for (const Split &split : splits)
    count *= split.getLargestSize();
  return count;
}

bool Layout::isPartition() const {
  return patches.empty() &&
         llvm::all_of(splits, [](const Split &split) { return split.isPartition(); });
}

bool Layout::splitsOver(int64_t meshAxis) const {
  return llvm::any_of(splits, [&](const Split &split) {
    return llvm::is_contained(split.getMeshAxes(), meshAxis);
  });
}

bool Layout::hasMeshAxesOf(const Layout &other) const {
  return partial == other.partial &&
         llvm::all_of_zip(splits, other.splits, [](const Split &a, const Split &b) {
           return a.getMeshAxes() == b.getMeshAxes();
         });
}

Layout Layout::unite(const Layout &other) const {
  Layout both = *this;
  both.patches.clear();
  for (auto [ours, theirs] : llvm::zip(both.splits, other.splits)) {
    const IndexSet *next = theirs.getShards().begin();
    ours = ours.map(ours.getExtent(), [&](const IndexSet &set) { return set.unite(*next++); });
  }
  return both;
}

Shape Layouts::findAxes(ArrayRef<StringAttr> names) const {
  Shape axes;
  for (StringAttr name : names)
    if (int64_t axis = *mesh.findAxis(name); mesh.countShards(axis) > 1)
      axes.push_back(axis);
  return axes;
}

const Layout &Layouts::get(ShardingAttr sharding, ArrayRef<int64_t> shape) {
  auto [entry, isNew] = known.try_emplace({sharding.getAsOpaquePointer(), Shape(shape)});
  Layout &layout = entry->second;
  if (!isNew)
    return layout;
  if (!sharding)
    return layout = Layout::replicate(shape);
  for (auto [split, extent] : llvm::zip(sharding.getSplits(), shape)) {
    Shape axes = findAxes(split.getAxes());
    std::vector<IndexSet> sets;
    for (ArrayRef<int64_t> ends : split.getHeld()) {
      SmallVector<Interval> parts;
      for (size_t i = 0; i < ends.size(); i += 2)
        parts.push_back({ends[i], ends[i + 1]});
      sets.emplace_back(parts);
    }
    if (!sets.empty())
      layout.splits.emplace_back(extent, axes, std::move(sets));
    else if (!split.getBoundaries().empty())
      layout.splits.push_back(Split::at(axes, split.getBoundaries()));
    else if (split.getByWork())
      layout.splits.push_back(splitOrders(mesh, axes, shape, layout.splits.size()));
    else
      layout.splits.push_back(Split::evenly(mesh, axes, extent));
  }
  for (ArrayRef<int64_t> ends : sharding.getPatches()) {
    std::vector<Patch> &patches = layout.patches.emplace_back();
    for (; !ends.empty(); ends = ends.drop_front(4))
      patches.push_back({{ends[0], ends[1]}, {ends[2], ends[3]}});
  }
  layout.partial = findAxes(sharding.getPartial());
  llvm::sort(layout.partial);
  if (!layout.partial.empty())
    layout.reduction = sharding.getReduction();
  return layout;
}

ShardingAttr Layouts::getAttr(const Layout &layout) const {
  MLIRContext *context = function->getContext();
  auto getNames = [&](ArrayRef<int64_t> axes) {
    return llvm::map_to_vector(axes, [&](int64_t axis) { return mesh.getName(axis); });
  };
  auto splits = llvm::map_to_vector(layout.splits, [&](const Split &split) {
    ArrayRef<int64_t> boundaries = split.getBoundaries();
    if (boundaries.equals(getEvenBoundaries(mesh, split.getMeshAxes(), split.getExtent())))
      boundaries = {};
    SmallVector<DenseI64ArrayAttr> held;
    for (const IndexSet &set : split.isPartition() ? ArrayRef<IndexSet>() : split.getShards()) {
      Shape ends;
      for (Interval part : set.getIntervals())
        ends.append({part.begin, part.end});
      held.push_back(DenseI64ArrayAttr::get(context, ends));
    }
    return SplitAttr::get(context, getNames(split.getMeshAxes()), boundaries, held);
  });
  auto patches = llvm::map_to_vector(layout.patches, [&](ArrayRef<Patch> list) {
    Shape ends;
    for (auto [rings, columns] : list)
      ends.append({rings.begin, rings.end, columns.begin, columns.end});
    return DenseI64ArrayAttr::get(context, ends);
  });
  return ShardingAttr::get(context, FlatSymbolRefAttr::get(mesh.getOp().getSymNameAttr()), splits,
                           getNames(layout.partial), layout.reduction, patches);
}

ShardingAttr Layouts::getSharding(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value))
    return cast<func::FuncOp>(argument.getOwner()->getParentOp())
        .getArgAttrOfType<ShardingAttr>(argument.getArgNumber(), kShardingAttr);
  Operation *op = value.getDefiningOp();
  if (auto reshard = dyn_cast<ReshardOp>(op))
    return reshard.getSharding();
  if (auto collective = dyn_cast<CollectiveOp>(op))
    return collective.getRoute().getTo();
  if (auto wait = dyn_cast<WaitOp>(op))
    return wait.getStart().getRoute(cast<OpResult>(value).getResultNumber()).getTo();
  if (auto loop = dyn_cast<LoopOp>(op))
    return loop.getResultSharding(cast<OpResult>(value).getResultNumber());
  return op->getAttrOfType<ShardingAttr>(kShardingAttr);
}

} // namespace sphere
