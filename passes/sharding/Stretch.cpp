#include "passes/sharding/Stretch.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace sphere {
namespace {

constexpr size_t kLongestStretch = 32;

/// Whether `value` holds features or windows, weighted or not. The pieces' result is stored.
bool isExpanded(Value value) {
  Operation *op = value.getDefiningOp();
  return getTraits(op).access == Access::Pointwise ? llvm::any_of(op->getOperands(), isExpansion)
                                                   : isExpansion(value);
}

} // namespace

/// The axis of the result of `op` that continues the head's, if it keeps the mesh axes.
std::optional<int64_t> Stretch::followAxis(Operation *op) {
  auto collective = dyn_cast<CollectiveOp>(op);
  if (collective ? !collective.isLocal() : !isa<Primitive>(op))
    return std::nullopt;
  std::optional<int64_t> result;
  for (auto [index, operand] : llvm::enumerate(op->getOperands())) {
    if (!axes.contains(operand))
      continue;
    std::optional<int64_t> axis =
        collective ? axes[operand]
                   : sharded.try_emplace(op, op).first->second.findResultAxis(index, axes[operand]);
    if (!axis || result.value_or(*axis) != axis)
      return std::nullopt;
    result = axis;
  }
  const Layout &layout = layouts.get(op->getResult(0));
  bool keepsMeshAxes = collective ? layout.hasMeshAxesOf(layouts.get(collective.getInput()))
                                  : layout.splits[*result].getMeshAxes() ==
                                        layouts.get(head).splits[axes[head]].getMeshAxes();
  return layout.partial.empty() && keepsMeshAxes ? result : std::nullopt;
}

/// The stretch goes up to the last op through which all the others pass. Going on that far keeps
/// the values in between inside kernels.
Stretch::Stretch(CollectiveOp head, int64_t headAxis, Layouts &layouts)
    : head(head), layouts(layouts) {
  axes[head] = headAxis;
  size_t length = 0;
  int64_t openUses = std::distance(head->use_begin(), head->use_end());
  for (Operation *op = head->getNextNode(); op && ops.size() < kLongestStretch && openUses > 0;
       op = op->getNextNode()) {
    int64_t uses = llvm::count_if(op->getOperands(), [&](Value v) { return axes.contains(v); });
    if (uses == 0)
      continue;
    std::optional<int64_t> axis = followAxis(op);
    if (!axis)
      break;
    Value result = op->getResult(0);
    axes[result] = *axis;
    ops.push_back(op);
    openUses -= uses;
    // Vectors run along the last axis, where an edge would leave most lanes idle.
    if (openUses == 0 && !isa<CollectiveOp>(op) && !isAlias(op) && !isExpanded(result) &&
        *axis + 1 < getRank(result) && layouts.get(result).splits[*axis].isPartition())
      length = ops.size();
    openUses += std::distance(result.use_begin(), result.use_end());
  }
  for (Operation *op : ArrayRef(ops).drop_front(length))
    axes.erase(op->getResult(0));
  ops.truncate(length);
}

std::vector<Interval> Stretch::listRootShards() const {
  ArrayRef<int64_t> boundaries = layouts.get(getRoot()).splits[axes.at(getRoot())].getBoundaries();
  std::vector<Interval> shards;
  for (auto [begin, end] : llvm::zip(boundaries, boundaries.drop_front()))
    shards.push_back({begin, end});
  return shards;
}

Stretch::Piece Stretch::plan(ArrayRef<Interval> parts) {
  Piece piece;
  Split &split = (piece.layouts[getRoot()] = layouts.get(getRoot())).splits[axes[getRoot()]];
  const Interval *next = parts.begin();
  split = split.map(split.getExtent(), [&](const IndexSet &) { return IndexSet(*next++); });
  for (Operation *op : llvm::reverse(ops)) {
    if (!piece.layouts.contains(op->getResult(0)))
      continue;
    SmallVector<Layout> needs = {piece.layouts[op->getResult(0)]};
    if (isa<Primitive>(op)) {
      Placement placement = *sharded.at(op).placeFor(needs.front());
      needs = sharded.at(op).getNeeds(placement, layouts);
      piece.placements[op] = std::move(placement);
    }
    for (auto [operand, need] : llvm::zip(op->getOperands(), needs))
      if (axes.contains(operand))
        if (auto [entry, isNew] = piece.layouts.try_emplace(operand, need); !isNew)
          entry->second = entry->second.unite(need);
    piece.needs[op] = std::move(needs);
  }
  return piece;
}

Value Stretch::build(const Piece &piece, Value input) {
  IRMapping copies;
  copies.map(head.getResult(), input);
  for (Operation *op : ops) {
    if (!piece.needs.contains(op))
      continue;
    if (auto slice = dyn_cast<CollectiveOp>(op)) {
      copies.map(slice.getResult(), copies.lookup(slice.getInput()));
      continue;
    }
    Operation *copy = OpBuilder(ops.back()).clone(*op, copies);
    ShardedOp::write(copy, piece.placements.at(op), layouts);
    for (auto [operand, need] : llvm::zip(copy->getOpOperands(), piece.needs.at(op)))
      operand.set(bring(layouts, operand.get(), need, copy));
  }
  return copies.lookup(getRoot());
}

Value Stretch::fetch(const Piece &piece) {
  return bring(layouts, head.getInput(), piece.layouts.at(head), head);
}

void Stretch::replace(ArrayRef<Value> pieces) {
  Operation *root = ops.back();
  OpBuilder builder(root);
  auto whole =
      AssembleOp::create(builder, root->getLoc(), getRoot().getType(), pieces, axes[getRoot()]);
  whole->setAttr(kShardingAttr, root->getAttr(kShardingAttr));
  getRoot().replaceAllUsesWith(whole);
  for (Operation *op : llvm::reverse(ops))
    op->erase();
  head.erase();
}

} // namespace sphere
