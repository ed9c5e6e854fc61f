// With a stride of 1, two rows of a patch meet in nearly the same products as any other two that
// lie as far apart. They are exactly the same if the image is extended by rows of zeros. So one
// product for each lag, less those of the few windows that the extension adds, gives all k x k
// blocks of the factor for the price of 2k - 1.

#include "passes/kfac/PatchProducts.h"

#include "dialect/sharding/Layout.h"

using namespace mlir;

namespace sphere {
namespace {

/// A smaller factor costs less to multiply than its patches cost to read again for each lag.
constexpr int64_t kSmallestOrder = 128;
constexpr double kLargestShare = 0.8;

/// Where rows may be sharded, each lag would need a halo of its own.
bool shardsOnlySamples(func::FuncOp function) {
  Layouts layouts(function);
  return llvm::all_of(function.getArguments(), [&](Value argument) {
    ArrayRef<Split> splits = layouts.get(argument).splits;
    return splits.empty() || llvm::none_of(splits.drop_front(), std::mem_fn(&Split::isSharded));
  });
}

class LaggedProducts {
public:
  LaggedProducts(PrimitiveBuilder &builder, KfacFactorOp op, Value input)
      : builder(builder), op(op), input(input), taps(op.getTaps()),
        axis(getRank(input) - std::ssize(taps)), rows(getShape(input)[axis]), height(taps.front()),
        spacing(op.getDilations().front()), reach((height - 1) * spacing),
        channels(getShape(input)[axis - 1]),
        rest(ShapedType::getNumElements(ArrayRef(taps).drop_front())) {}

  /// The rows must not be the axis along which vectors run.
  bool pays() {
    double plain = double(height * height) * double(rows - reach);
    double lagged =
        double(2 * height - 1) * double(rows) + 2 * double(height * height) * double(reach);
    return taps.size() > 1 && op.getStrides().front() == 1 && !op.getPositionWeights() &&
           channels * height * rest >= kSmallestOrder && lagged < kLargestShare * plain &&
           shardsOnlySamples(op->getParentOfType<func::FuncOp>());
  }

  Value build() {
    IndexRuns above({IndexRun::kFill, 0, reach});
    above.append({0, 1, reach});
    IndexRuns below({rows - reach, 1, reach});
    below.append({IndexRun::kFill, 0, reach});
    auto groups = int64_t(op.getGroups());
    Shape shape = {groups, channels, height, rest, channels, height, rest};
    SmallVector<Labelled> terms = {{arrangeLags(), {0, 2, 5, 1, 3, 4, 6}}};
    for (const IndexRuns &runs : {above, below}) {
      Value patches = unfoldPatches(builder, op, builder.gather(input, axis, runs), taps);
      terms.push_back(Labelled::inOrder(builder.reshape(multiply(patches, patches), shape)));
    }
    Value square = builder.map(shape, terms, [&](ValueRange x) {
      return arith::SubFOp::create(builder, x[0], arith::AddFOp::create(builder, x[1], x[2]));
    });
    return builder.reshape(square, {groups, channels * height * rest, channels * height * rest});
  }

private:
  Value multiply(Value lhs, Value rhs) {
    return multiplyFeatures(builder, lhs, rhs, op.getChannelAxis(), axis - 1,
                            axis + std::ssize(taps));
  }

  /// Of the first and the last row of patches that span `lag`. Both are views.
  Value multiplyRows(int64_t lag) {
    Shape spanning = taps;
    spanning.front() = lag + 1;
    Value patches = unfoldPatches(builder, op, input, spanning);
    if (lag == 0)
      return multiply(patches, patches);
    Value upper = builder.gather(patches, axis, IndexRuns({0, 1, 1}));
    return multiply(upper, builder.gather(patches, axis, IndexRuns({lag, 1, 1})));
  }

  /// [groups, row of the patch, other row, channel, rest of the patch, other channel, other rest]
  Value arrangeLags() {
    auto groups = int64_t(op.getGroups());
    Shape block = {groups, 1, channels * rest, channels * rest};
    SmallVector<Value> byLag(2 * height - 1);
    for (int64_t lag = 0; lag < height; ++lag) {
      Value product = builder.reshape(multiplyRows(lag), block);
      byLag[height - 1 + lag] = product;
      if (lag > 0)
        byLag[height - 1 - lag] =
            builder.sumProducts(Labelled{product, {0, 1, 3, 2}}, countUp(0, 4));
    }
    block[1] = std::ssize(byLag);
    Value all = ConcatOp::create(builder, op.getType().clone(block), byLag, 1);
    IndexRuns lags;
    for (int64_t row = 0; row < height; ++row)
      lags.append({height - 1 - row, 1, height});
    return builder.reshape(builder.gather(all, 1, lags, 0),
                           {groups, height, height, channels, rest, channels, rest});
  }

  PrimitiveBuilder &builder;
  KfacFactorOp op;
  Value input;
  Shape taps;
  /// That of the rows, and their number in the image and in a patch.
  int64_t axis, rows, height;
  /// Between two rows of a patch, and from its first to its last.
  int64_t spacing, reach;
  /// Those of a group, and the taps of one row.
  int64_t channels, rest;
};

} // namespace

Value multiplyFeatures(PrimitiveBuilder &builder, Value lhs, Value rhs, int64_t first,
                       int64_t channels, int64_t end) {
  Labelled columns = Labelled::inOrder(rhs);
  Shape labels = countUp(first, end);
  for (int64_t axis = channels; axis < end; ++axis)
    labels.push_back(columns.labels[axis] += getRank(rhs));
  int64_t groups = first < channels ? getShape(lhs)[first] : 1;
  int64_t order = ShapedType::getNumElements(getShape(lhs).slice(channels, end - channels));
  return builder.reshape(builder.contract(Labelled::inOrder(lhs), columns, labels),
                         {groups, order, order});
}

Value unfoldPatches(PrimitiveBuilder &builder, KfacFactorOp op, Value input,
                    ArrayRef<int64_t> taps) {
  Shape shape(getShape(input).drop_back(taps.size()));
  llvm::append_range(shape, taps);
  for (auto [extent, count, stride, dilation] :
       llvm::zip(getShape(input).take_back(taps.size()), taps, op.getStrides(), op.getDilations()))
    shape.push_back((extent - 1 - dilation * (count - 1)) / stride + 1);
  return UnfoldOp::create(builder, op.getType().clone(shape), input, op.getStrides(),
                          op.getDilations());
}

Value multiplyPatchesByLag(PrimitiveBuilder &builder, KfacFactorOp op, Value input) {
  LaggedProducts products(builder, op, input);
  return products.pays() ? products.build() : Value();
}

} // namespace sphere
