// The ops after a halo are made three times: for the interior of each shard, which reads the rank's
// own data in place, and for its two edges, which wait for the neighbours. So the halo travels
// while the interior is computed, and only the edges' few rings are ever copied.

#include "passes/Passes.h"
#include "passes/sharding/Collectives.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace sphere {
namespace {

constexpr size_t kLongestStretch = 32;
/// With less of a shard than this, the rings that two pieces both read cost more than is gained.
constexpr double kSmallestInterior = 0.6;

/// The one axis along which `op` fetches elements, if the mesh axes stay where they are.
std::optional<int64_t> findHaloAxis(CollectiveOp op, Layouts &layouts) {
  const Layout &from = layouts.get(op.getInput());
  const Layout &to = layouts.get(op);
  if (!from.partial.empty() || !from.hasMeshAxesOf(to))
    return std::nullopt;
  auto axes = llvm::filter_to_vector(countUp(0, getRank(op)), [&](int64_t axis) {
    return !llvm::all_of_zip(
        from.splits[axis].getShards(), to.splits[axis].getShards(),
        [](const IndexSet &held, const IndexSet &set) { return held.contains(set); });
  });
  return axes.size() == 1 ? std::optional(axes.front()) : std::nullopt;
}

/// Whether `value` holds features or windows, weighted or not. The pieces' result is stored.
bool isExpanded(Value value) {
  Operation *op = value.getDefiningOp();
  return getTraits(op).access == Access::Pointwise ? llvm::any_of(op->getOperands(), isExpansion)
                                                   : isExpansion(value);
}

class Splitter {
public:
  Splitter(CollectiveOp halo, int64_t haloAxis, Layouts &layouts)
      : halo(halo), haloAxis(haloAxis), layouts(layouts) {}

  void run() {
    findStretch();
    if (stretch.empty())
      return;
    std::vector<Interval> shards = listRootShards();
    std::vector<Interval> interiors = findInteriors(shards);
    std::vector<Interval> low;
    std::vector<Interval> high;
    for (auto [shard, interior] : llvm::zip(shards, interiors)) {
      low.push_back({shard.begin, interior.begin});
      high.push_back({interior.end, shard.end});
    }
    if (!isEmpty(interiors) && isLocal(plan(interiors)))
      replace({plan(low), plan(interiors), plan(high)});
  }

private:
  /// What one piece of the root needs of each value of the stretch.
  struct Piece {
    DenseMap<Value, Layout> layouts;
    DenseMap<Operation *, Placement> placements;
    DenseMap<Operation *, SmallVector<Layout>> needs;
  };

  static bool isEmpty(ArrayRef<Interval> parts) {
    return llvm::all_of(parts, [](Interval part) { return part.empty(); });
  }

  Value getRoot() { return stretch.back()->getResult(0); }

  /// The axis of the result of `op` that continues the halo's, if it keeps the mesh axes.
  std::optional<int64_t> followAxis(Operation *op) {
    auto collective = dyn_cast<CollectiveOp>(op);
    if (collective ? !collective.isLocal() : !isa<Primitive>(op))
      return std::nullopt;
    std::optional<int64_t> result;
    for (auto [index, operand] : llvm::enumerate(op->getOperands())) {
      if (!axes.contains(operand))
        continue;
      std::optional<int64_t> axis =
          collective
              ? axes[operand]
              : sharded.try_emplace(op, op).first->second.findResultAxis(index, axes[operand]);
      if (!axis || result.value_or(*axis) != axis)
        return std::nullopt;
      result = axis;
    }
    const Layout &layout = layouts.get(op->getResult(0));
    bool keepsMeshAxes = collective ? layout.hasMeshAxesOf(layouts.get(collective.getInput()))
                                    : layout.splits[*result].getMeshAxes() ==
                                          layouts.get(halo).splits[haloAxis].getMeshAxes();
    return layout.partial.empty() && keepsMeshAxes ? result : std::nullopt;
  }

  /// The ops that depend on the halo, up to the last one through which they all pass. Going on that
  /// far keeps the values in between inside kernels.
  void findStretch() {
    axes[halo] = haloAxis;
    size_t length = 0;
    int64_t openUses = std::distance(halo->use_begin(), halo->use_end());
    for (Operation *op = halo->getNextNode();
         op && stretch.size() < kLongestStretch && openUses > 0; op = op->getNextNode()) {
      int64_t uses = llvm::count_if(op->getOperands(), [&](Value v) { return axes.contains(v); });
      if (uses == 0)
        continue;
      std::optional<int64_t> axis = followAxis(op);
      if (!axis)
        break;
      Value result = op->getResult(0);
      axes[result] = *axis;
      stretch.push_back(op);
      openUses -= uses;
      // Vectors run along the last axis, where an edge would leave most lanes idle.
      if (openUses == 0 && !isa<CollectiveOp>(op) && !isAlias(op) && !isExpanded(result) &&
          *axis + 1 < getRank(result) && layouts.get(result).splits[*axis].isPartition())
        length = stretch.size();
      openUses += std::distance(result.use_begin(), result.use_end());
    }
    for (Operation *op : ArrayRef(stretch).drop_front(length))
      axes.erase(op->getResult(0));
    stretch.truncate(length);
  }

  std::vector<Interval> listRootShards() {
    ArrayRef<int64_t> boundaries = layouts.get(getRoot()).splits[axes[getRoot()]].getBoundaries();
    std::vector<Interval> shards;
    for (auto [begin, end] : llvm::zip(boundaries, boundaries.drop_front()))
      shards.push_back({begin, end});
    return shards;
  }

  Piece plan(ArrayRef<Interval> parts) {
    Piece piece;
    Split &split = (piece.layouts[getRoot()] = layouts.get(getRoot())).splits[axes[getRoot()]];
    const Interval *next = parts.begin();
    split = split.map(split.getExtent(), [&](const IndexSet &) { return IndexSet(*next++); });
    for (Operation *op : llvm::reverse(stretch)) {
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

  bool isLocal(const Piece &piece) {
    return Route(layouts.getMesh(), layouts.get(halo.getInput()), piece.layouts.at(halo)).isLocal();
  }

  /// Bisects, for all shards at once, for how far from its middle each can go without the halo.
  Shape findReach(ArrayRef<Interval> shards, bool upwards) {
    Shape reached(shards.size(), 0);
    Shape beyond;
    for (Interval shard : shards)
      beyond.push_back((shard.size() + int64_t(upwards)) / 2 + 1);
    ArrayRef<IndexSet> held = layouts.get(halo.getInput()).splits[haloAxis].getShards();
    while (!llvm::all_of_zip(reached, beyond, [](int64_t a, int64_t b) { return a + 1 >= b; })) {
      std::vector<Interval> trials;
      for (auto [shard, good, bad] : llvm::zip(shards, reached, beyond)) {
        int64_t middle = shard.begin + shard.size() / 2;
        int64_t reach = (good + bad) / 2;
        trials.push_back(upwards ? Interval{middle, middle + reach}
                                 : Interval{middle - reach, middle});
      }
      Split needed = plan(trials).layouts[halo].splits[haloAxis];
      for (size_t i = 0; i < shards.size(); ++i)
        (held[i].contains(needed.getShards()[i]) ? reached : beyond)[i] = trials[i].size();
    }
    return reached;
  }

  /// A shard without one has an empty interior at its end.
  std::vector<Interval> findInteriors(ArrayRef<Interval> shards) {
    std::vector<Interval> interiors;
    for (auto [shard, down, up] :
         llvm::zip(shards, findReach(shards, false), findReach(shards, true))) {
      int64_t middle = shard.begin + shard.size() / 2;
      bool pays = double(down + up) >= kSmallestInterior * double(shard.size());
      interiors.push_back(pays ? Interval{middle - down, middle + up}
                               : Interval{shard.end, shard.end});
    }
    return interiors;
  }

  /// Builds the stretch for one piece, in front of the root.
  Value build(const Piece &piece, Value input) {
    IRMapping copies;
    copies.map(halo.getResult(), input);
    for (Operation *op : stretch) {
      if (!piece.needs.contains(op))
        continue;
      if (auto slice = dyn_cast<CollectiveOp>(op)) {
        copies.map(slice.getResult(), copies.lookup(slice.getInput()));
        continue;
      }
      Operation *copy = OpBuilder(stretch.back()).clone(*op, copies);
      ShardedOp::write(copy, piece.placements.at(op), layouts);
      for (auto [operand, need] : llvm::zip(copy->getOpOperands(), piece.needs.at(op)))
        operand.set(bring(layouts, operand.get(), need, copy));
    }
    return copies.lookup(getRoot());
  }

  /// `pieces` are the low edge, the interior and the high edge.
  void replace(const std::array<Piece, 3> &pieces) {
    std::array<Value, 3> values;
    for (size_t i : {0, 2, 1})
      if (pieces[i].layouts.at(getRoot()).countLargestShard() > 0)
        values[i] = bring(layouts, halo.getInput(), pieces[i].layouts.at(halo), halo);
    for (size_t i : {1, 0, 2})
      if (values[i])
        values[i] = build(pieces[i], values[i]);
    Operation *root = stretch.back();
    OpBuilder builder(root);
    auto whole = AssembleOp::create(builder, root->getLoc(), getRoot().getType(),
                                    llvm::filter_to_vector(values, [](Value v) { return bool(v); }),
                                    axes[getRoot()]);
    whole->setAttr(kShardingAttr, root->getAttr(kShardingAttr));
    getRoot().replaceAllUsesWith(whole);
    for (Operation *op : llvm::reverse(stretch))
      op->erase();
    halo.erase();
  }

  CollectiveOp halo;
  int64_t haloAxis;
  Layouts &layouts;
  SmallVector<Operation *> stretch;
  /// For the halo and each result of the stretch, the axis that is split.
  DenseMap<Value, int64_t> axes;
  std::map<Operation *, ShardedOp> sharded;
};

} // namespace

void splitInterior(CollectiveOp halo, Layouts &layouts) {
  if (std::optional<int64_t> axis = findHaloAxis(halo, layouts))
    Splitter(halo, *axis, layouts).run();
}

} // namespace sphere
