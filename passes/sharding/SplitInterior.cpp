// The ops after a halo are made three times: for the interior of each shard, which reads the rank's
// own data in place, and for its two edges, which wait for the neighbours. So the halo travels
// while the interior is computed, and only the edges' few rings are ever copied.

#include "passes/sharding/Stretch.h"

using namespace mlir;

namespace sphere {
namespace {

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

class Splitter {
public:
  Splitter(CollectiveOp halo, int64_t haloAxis, Layouts &layouts)
      : halo(halo), haloAxis(haloAxis), layouts(layouts), stretch(halo, haloAxis, layouts) {}

  void run() {
    if (stretch.getOps().empty())
      return;
    std::vector<Interval> shards = stretch.listRootShards();
    std::vector<Interval> interiors = findInteriors(shards);
    std::vector<Interval> low;
    std::vector<Interval> high;
    for (auto [shard, interior] : llvm::zip(shards, interiors)) {
      low.push_back({shard.begin, interior.begin});
      high.push_back({interior.end, shard.end});
    }
    if (!isEmpty(interiors) && isLocal(stretch.plan(interiors)))
      replace({stretch.plan(low), stretch.plan(interiors), stretch.plan(high)});
  }

private:
  using Piece = Stretch::Piece;

  static bool isEmpty(ArrayRef<Interval> parts) {
    return llvm::all_of(parts, [](Interval part) { return part.empty(); });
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
      Split needed = stretch.plan(trials).layouts[halo].splits[haloAxis];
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

  /// `pieces` are the low edge, the interior and the high edge.
  void replace(const std::array<Piece, 3> &pieces) {
    std::array<Value, 3> values;
    for (size_t i : {0, 2, 1})
      if (pieces[i].layouts.at(stretch.getRoot()).countLargestShard() > 0)
        values[i] = stretch.fetch(pieces[i]);
    for (size_t i : {1, 0, 2})
      if (values[i])
        values[i] = stretch.build(pieces[i], values[i]);
    stretch.replace(llvm::filter_to_vector(values, [](Value v) { return bool(v); }));
  }

  CollectiveOp halo;
  int64_t haloAxis;
  Layouts &layouts;
  Stretch stretch;
};

} // namespace

void splitInterior(CollectiveOp halo, Layouts &layouts) {
  if (std::optional<int64_t> axis = findHaloAxis(halo, layouts))
    Splitter(halo, *axis, layouts).run();
}

} // namespace sphere
