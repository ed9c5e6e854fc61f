#include "passes/Passes.h"
#include "passes/decompose/SpectralBuilder.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_PREPAREFORCUDA
#include "passes/Passes.h.inc"

namespace {

constexpr size_t kMaxConcatenated = 64;
/// Fewer blocks leave most of a GPU idle.
constexpr int64_t kEnoughOutputs = 256;
constexpr int64_t kLongReduction = 1 << 16;

Value createDft(PrimitiveBuilder &builder, Value input, ArrayRef<int64_t> shape, bool isReal,
                bool isInverse) {
  return DftOp::create(builder, RankedTensorType::get(shape, getElementType(input)), input, isReal,
                       isInverse);
}

/// Entry [alias, order] of the planes is the mode `order + alias * points / aliases`. The library
/// holds a mode above the middle as the conjugate of its mirror image.
class RealFft {
public:
  explicit RealFft(FftOp op)
      : builder(op), spectral(builder), op(op), batch(op.getSignalType().getShape().drop_back()),
        points(op.getSignalType().getShape().back()), half(points / 2 + 1),
        aliases(op.getSpectrumType().getShape().end()[-2] / 2),
        orders(op.getSpectrumType().getShape().back()) {}

  Value transform() {
    Value modes = createDft(builder, op.getInput(), withBatch({half, 2}), true, false);
    IndexRuns runs;
    std::vector<double> signs;
    for (int64_t entry = 0; entry < aliases * orders; ++entry) {
      int64_t mode = entry % orders + entry / orders * (points / aliases);
      runs.append({mode < half ? mode : points - mode, 1, 1});
      signs.insert(signs.end(), {1.0, mode < half ? 1.0 : -1.0});
    }
    Value entries = builder.gather(modes, std::ssize(batch), runs);
    if (aliases == 1)
      return spectral.swapLastAxes(entries);
    entries = builder.reshape(multiply(entries, signs), withBatch({aliases, orders, 2}));
    return builder.reshape(spectral.swapLastAxes(entries), getShape(op));
  }

  /// The inverse sums each mode and its mirror image, so it gets the Hermitian part of the entries.
  Value transformBack() {
    Value entries = op.getInput();
    if (aliases > 1)
      entries = builder.reshape(entries, withBatch({aliases, 2, orders}));
    entries = builder.reshape(spectral.swapLastAxes(entries), withBatch({aliases * orders, 2}));
    Value modes;
    if (aliases == 1) {
      std::vector<double> factors;
      for (int64_t mode = 0; mode < orders; ++mode) {
        bool isOwnImage = mode == 0 || 2 * mode == points;
        factors.insert(factors.end(), {isOwnImage ? 1 : 0.5, isOwnImage ? 0 : 0.5});
      }
      modes = spectral.window(multiply(entries, factors), -2, {0, half});
    } else {
      modes =
          spectral.add(spectral.scale(place(entries, false), {{-1, [](int64_t) { return 0.5; }}}),
                       spectral.scale(place(entries, true),
                                      {{-1, [](int64_t part) { return part ? -0.5 : 0.5; }}}));
    }
    return createDft(builder, modes, getShape(op), true, true);
  }

private:
  [[nodiscard]] Shape withBatch(ArrayRef<int64_t> inner) const {
    Shape shape(batch);
    llvm::append_range(shape, inner);
    return shape;
  }

  /// `factors` are [entry][part].
  Value multiply(Value entries, ArrayRef<double> factors) {
    int64_t rank = getRank(entries);
    Value constant =
        builder.constant(getShape(entries).take_back(2), getElementType(entries), factors);
    return builder.sumProducts({Labelled::inOrder(entries), {constant, {rank - 2, rank - 1}}},
                               countUp(0, rank));
  }

  /// The entry of each mode up to the middle, or of its mirror image; zero if there is none.
  Value place(Value entries, bool mirrors) {
    IndexRuns runs;
    for (int64_t i = 0, period = points / aliases; i < half; ++i) {
      int64_t mode = mirrors ? (points - i) % points : i;
      runs.append(mode % period < orders ? IndexRun{mode / period * orders + mode % period, 1, 1}
                                         : IndexRun{IndexRun::kFill, 0, 1});
    }
    return builder.gather(entries, std::ssize(batch), runs);
  }

  PrimitiveBuilder builder;
  SpectralBuilder spectral;
  FftOp op;
  ArrayRef<int64_t> batch;
  int64_t points, half, aliases, orders;
};

Value rewrite(FftOp op) {
  return op.getAdjoint() ? RealFft(op).transformBack() : RealFft(op).transform();
}

Value rewrite(ColumnFftOp op) {
  PrimitiveBuilder builder(op);
  int64_t axis = getRank(op) - 3;
  int64_t points = op.getPointCount();
  int64_t highest = op.getOrderCount() / 2;
  auto rotate = [&](Value input, ArrayRef<int64_t> inner) {
    Shape order = countUp(0, axis);
    for (int64_t offset : inner)
      order.push_back(axis + offset);
    return SpectralBuilder(builder).permute(input, order);
  };
  Value rows = rotate(op.getInput(), {2, 0, 1});
  if (op.getAdjoint()) {
    IndexRuns runs({highest, 1, highest + 1});
    runs.append({IndexRun::kFill, 0, points - op.getOrderCount()});
    runs.append({0, 1, highest});
    rows = builder.gather(rows, axis + 1, runs);
  }
  rows = createDft(builder, rows, getShape(rows), false, op.getAdjoint());
  if (!op.getAdjoint()) {
    IndexRuns runs({points - highest, 1, highest});
    runs.append({0, 1, highest + 1});
    rows = builder.gather(rows, axis + 1, runs);
  }
  return rotate(rows, {1, 2, 0});
}

Value rewrite(ConcatOp op) {
  if (op.getNumOperands() <= kMaxConcatenated)
    return {};
  PrimitiveBuilder builder(op);
  int64_t axis = resolveAxis(op.getAxis(), getRank(op)) - getRank(op);
  SmallVector<Value> parts(op.getInputs());
  while (parts.size() > 1) {
    SmallVector<Value> joined;
    for (size_t i = 0; i < parts.size(); i += kMaxConcatenated)
      joined.push_back(SpectralBuilder(builder).concat(
          ArrayRef(parts).drop_front(i).take_front(kMaxConcatenated), axis));
    parts = std::move(joined);
  }
  return parts.front();
}

/// The parts are equally long, so a mean of their means is right too.
Value rewrite(MapReduceOp op) {
  Shape inner(op.getReduced());
  llvm::sort(inner);
  int64_t outputs = countElements(op);
  if (ShapedType::getNumElements(op.getDomain()) < kLongReduction * outputs)
    return {};
  while (inner.size() > 1 && outputs < kEnoughOutputs) {
    outputs *= op.getDomain()[inner.front()];
    inner.erase(inner.begin());
  }
  if (outputs == countElements(op))
    return {};
  Shape shape;
  Shape outer;
  for (auto [axis, extent] : llvm::enumerate(op.getDomain())) {
    if (llvm::is_contained(inner, int64_t(axis)))
      continue;
    if (llvm::is_contained(op.getReduced(), int64_t(axis)))
      outer.push_back(std::ssize(shape));
    shape.push_back(extent);
  }
  PrimitiveBuilder builder(op);
  auto first = cast<MapReduceOp>(builder.clone(*op));
  first.setReduced(inner);
  first.getResult().setType(op.getType().clone(ArrayRef(shape)));
  return builder.reduce(op.getKind(), first, outer);
}

template <typename Op> void rewriteAll(func::FuncOp function) {
  for (Op op : llvm::to_vector(function.getOps<Op>())) {
    if (Value replacement = countElements(op) > 0 ? rewrite(op) : Value()) {
      op.replaceAllUsesWith(replacement);
      op.erase();
    }
  }
}

struct PrepareForCudaPass final : impl::PrepareForCudaBase<PrepareForCudaPass> {
  void runOnOperation() override {
    if (!getTarget(getOperation(), /*defaultsToCuda=*/true).isCuda())
      return;
    for (func::FuncOp graph : listGraphs(getOperation())) {
      rewriteAll<FftOp>(graph);
      rewriteAll<ColumnFftOp>(graph);
      rewriteAll<ConcatOp>(graph);
      rewriteAll<MapReduceOp>(graph);
    }
  }
};

} // namespace
} // namespace sphere
