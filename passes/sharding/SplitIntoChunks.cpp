// Nothing after an all-to-all can start before its messages arrive. Between GPUs they travel on a
// stream of their own, so in chunks all but the first arrive while an earlier one is computed.

#include "passes/algorithms/Roofline.h"
#include "passes/sharding/Stretch.h"

using namespace mlir;

namespace sphere {
namespace {

struct Chunking {
  int64_t axis = 0;
  int64_t count = 1;
  double savedSeconds = -HUGE_VAL;
};

/// Counts only the traffic of the ops, since a product takes at least that long.
double predictSaving(CollectiveOp op, const Stretch &stretch, int64_t count, Layouts &layouts,
                     const Roofline &roofline) {
  Route route(layouts.getMesh(), layouts.get(op.getInput()), layouts.get(op));
  double messages = roofline.timeMessages(
      double(route.countMostReceived() * getElementBytes(getElementType(op))));
  double work = 0;
  double overhead = roofline.timeMessages(0);
  for (Operation *step : llvm::make_filter_range(stretch.getOps(), std::not_fn(isAlias))) {
    Value result = step->getResult(0);
    work += roofline.timeTraffic(2 * double(layouts.get(result).countLargestShard() *
                                            getElementBytes(getElementType(result))));
    overhead += roofline.timeStep(0, 0);
  }
  return double(count - 1) * (std::min(messages, work) / double(count) - overhead);
}

} // namespace

void splitIntoChunks(CollectiveOp op, Layouts &layouts, TargetAttr target, int64_t askedCount,
                     int64_t &nextBatch) {
  Chunking best;
  for (int64_t axis = 0; axis < getRank(op); ++axis) {
    Stretch stretch(op, axis, layouts);
    if (stretch.getOps().empty())
      continue;
    int64_t longest = std::ranges::max(stretch.listRootShards(), {}, &Interval::size).size();
    for (int64_t count : askedCount > 0 ? Shape{askedCount} : Shape{2, 4})
      if (double saved = predictSaving(op, stretch, count, layouts, Roofline(target));
          count <= longest && saved > best.savedSeconds)
        best = {axis, count, saved};
  }
  if (best.count == 1 || (askedCount == 0 && best.savedSeconds <= 0))
    return;

  Stretch stretch(op, best.axis, layouts);
  SmallVector<Stretch::Piece, 4> pieces;
  SmallVector<Value> values;
  for (int64_t chunk = 0; chunk < best.count; ++chunk) {
    std::vector<Interval> parts = stretch.listRootShards();
    for (Interval &part : parts)
      part = {part.begin + part.size() * chunk / best.count,
              part.begin + part.size() * (chunk + 1) / best.count};
    values.push_back(stretch.fetch(pieces.emplace_back(stretch.plan(parts))));
    if (auto fetched = values.back().getDefiningOp<CollectiveOp>();
        fetched && fetched != op.getInput().getDefiningOp())
      fetched.setBatch(nextBatch++);
  }
  for (auto [value, piece] : llvm::zip(values, pieces))
    value = stretch.build(piece, value);
  stretch.replace(values);
}

} // namespace sphere
