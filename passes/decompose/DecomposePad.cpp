// Each axis is one gather, from the first to the last. Sharded, each then fetches from the result
// of the one before, which delivers the corners without messages of their own.

#include "passes/decompose/Decompose.h"

using namespace mlir;

namespace sphere {
namespace {

/// The sources of the coordinates `wanted`, of which those outside [0, extent) are padding.
IndexRuns findSources(PadMode mode, int64_t extent, Interval wanted) {
  Interval low = wanted.intersect({wanted.begin, 0});
  Interval body = wanted.intersect({0, extent});
  Interval high = wanted.intersect({extent, wanted.end});
  IndexRun before{IndexRun::kFill, 0, low.size()};
  IndexRun after{IndexRun::kFill, 0, high.size()};
  if (mode == PadMode::Replicate) {
    before.start = 0;
    after.start = extent - 1;
  } else if (mode == PadMode::Reflect) {
    before = {-low.begin, -1, low.size()};
    after = {2 * (extent - 1) - high.begin, -1, high.size()};
  } else if (mode == PadMode::Circular) {
    before = {body.end - low.size(), 1, low.size()};
    after = {body.begin, 1, high.size()};
  }
  IndexRuns runs(before);
  runs.append({body.begin, 1, body.size()});
  runs.append(after);
  return runs;
}

/// The coordinates `wanted` of a circle of `period` points.
IndexRuns wrapAround(int64_t period, Interval wanted) {
  IndexRuns runs;
  for (int64_t at = wanted.begin; at < wanted.end;) {
    int64_t start = llvm::mod(at, period);
    int64_t count = std::min(period - start, wanted.end - at);
    runs.append({start, 1, count});
    at += count;
  }
  return runs;
}

class GeodesicPad {
public:
  GeodesicPad(PrimitiveBuilder &builder, PadOp op)
      : builder(builder), op(op), rows(getRank(op) - 2), rings(getShape(op.getInput())[rows]),
        longitudes(getShape(op.getInput()).back()) {}

  Value build() {
    auto [west, east] = op.getAmountsOf(rows + 1);
    return builder.gather(padRows(), rows + 1, wrapAround(longitudes, {-west, longitudes + east}),
                          west);
  }

private:
  Value padRows() {
    auto [north, south] = op.getAmountsOf(rows);
    Interval wanted{-north, rings + south};
    Interval above = wanted.intersect({wanted.begin, 0});
    Interval body = wanted.intersect({0, rings});
    Interval below = wanted.intersect({rings, wanted.end});
    ArrayRef<bool> poles = *op.getPoleRows();
    SmallVector<Value> parts;
    if (!above.empty())
      parts.push_back(crossPole(above, -above.begin - 1 + int64_t(poles[0])));
    if (!body.empty())
      parts.push_back(builder.gather(op.getInput(), rows, IndexRuns(IndexSet(body))));
    if (!below.empty())
      parts.push_back(crossPole(below, 2 * rings - 1 - below.begin - int64_t(poles[1])));
    if (parts.size() == 1)
      return parts.front();
    Shape shape(getShape(op.getInput()));
    shape[rows] = wanted.size();
    auto joined = ConcatOp::create(builder, op.getType().clone(shape), parts, rows);
    joined.setLeader(above.empty() ? 0 : 1);
    return joined;
  }

  /// The rows at the coordinates `beyond`, whose sources count down from `first`.
  Value crossPole(Interval beyond, int64_t first) {
    Value mirrored =
        builder.gather(op.getInput(), rows, IndexRuns({first, -1, beyond.size()}), -beyond.begin);
    int64_t half = longitudes / 2;
    return flipVectors(
        builder.gather(mirrored, rows + 1, wrapAround(longitudes, {half, half + longitudes}), 0));
  }

  Value flipVectors(Value cap) {
    Shape channels(op.getVectorChannels().value_or(ArrayRef<int64_t>()));
    if (channels.empty())
      return cap;
    llvm::sort(channels);
    IndexRuns runs;
    int64_t next = 0;
    for (int64_t channel : channels) {
      runs.append({IndexRun::kFill, 0, channel - std::exchange(next, channel + 1)});
      runs.append({0, 0, 1});
    }
    runs.append({IndexRun::kFill, 0, getShape(cap)[rows - 1] - next});
    Value signs = builder.gather(builder.fill({1}, getElementType(cap), -1), 0, runs, 0, 1);
    return builder.map(getShape(cap), {Labelled::inOrder(cap), {signs, {rows - 1}}},
                       [&](ValueRange x) { return arith::MulFOp::create(builder, x[0], x[1]); });
  }

  PrimitiveBuilder &builder;
  PadOp op;
  /// The axis of the rings.
  int64_t rows;
  int64_t rings, longitudes;
};

} // namespace

Value decompose(PrimitiveBuilder &builder, PadOp op) {
  Value value = op.getInput();
  double constant = op.getValue() ? op.getValue()->convertToDouble() : 0;
  if (countElements(value) == 0)
    return builder.fill(getShape(op), getElementType(op), constant);
  if (op.getMode() == PadMode::Geodesic)
    return GeodesicPad(builder, op).build();
  for (auto [axis, extent] : llvm::enumerate(getShape(op.getInput())))
    if (auto [low, high] = op.getAmountsOf(int64_t(axis)); low != 0 || high != 0)
      value =
          builder.gather(value, int64_t(axis),
                         findSources(op.getMode(), extent, {-low, extent + high}), low, constant);
  return value;
}

} // namespace sphere
