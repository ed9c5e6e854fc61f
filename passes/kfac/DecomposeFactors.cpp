// A factor is the product of a layer's features with themselves. The features are a view or the
// result of a stencil, and the same value on both sides, so kernels never store them.

#include "passes/kfac/DecomposeFactors.h"

#include "dialect/model/Triangles.h"
#include "passes/kfac/PatchProducts.h"

using namespace mlir;

namespace sphere {
namespace {

/// The sharding that keeps each group where `input` is pinned, if that cuts only between groups.
ShardingAttr findGroupSharding(Value input, int64_t axis, int64_t groups) {
  auto pin = input.getDefiningOp<ReshardOp>();
  if (!pin)
    return {};
  ShardingAttr sharding = pin.getSharding();
  SmallVector<SplitAttr> splits(sharding.getSplits());
  Shape boundaries(splits[axis].getBoundaries());
  int64_t channels = getShape(input)[axis] / groups;
  if (boundaries.empty() || llvm::any_of(boundaries, [&](int64_t at) { return at % channels; }))
    return {};
  for (int64_t &at : boundaries)
    at /= channels;
  MLIRContext *context = input.getContext();
  SplitAttr ofGroups = SplitAttr::get(context, splits[axis].getAxes(), boundaries, {});
  splits[axis] = SplitAttr::get(context, {}, {}, {});
  splits.insert(splits.begin() + axis, ofGroups);
  return ShardingAttr::get(context, sharding.getMesh(), splits, sharding.getPartial(),
                           sharding.getReduction());
}

class Factor {
public:
  Factor(PrimitiveBuilder &builder, Value input, int64_t axis, int64_t groups)
      : builder(builder), element(getElementType(input)), groups(groups), first(axis),
        samples(axis > 0 ? double(getShape(input).front()) : 1) {
    if (ShardingAttr sharding = findGroupSharding(input, axis, groups)) {
      // Even one group needs an axis, along which its rank alone has work.
      Shape shape(getShape(input));
      shape[axis] /= groups;
      shape.insert(shape.begin() + axis, groups);
      Value split = builder.reshape(input, shape);
      features = ReshardOp::create(builder, split.getType(), split, sharding);
    } else {
      features = builder.splitGroups(input, axis, groups);
    }
    channels = axis + getRank(features) - getRank(input);
    end = channels + 1;
  }

  /// `expanded` has `count` more axes of features after the channels, and is not to be stored.
  void expand(Value expanded, int64_t count) {
    features = expanded;
    end += count;
  }

  /// The sum over the positions weighs each by `weights`, which lie along the first of `axes`.
  void weigh(Value weights, ArrayRef<int64_t> axes) {
    Value mean = builder.reduce(Reduction::Mean, weights, countUp(0, getRank(weights)));
    Value roots =
        builder.map(getShape(weights), {Labelled::inOrder(weights), {mean, {}}}, [&](ValueRange x) {
          return math::SqrtOp::create(builder, arith::DivFOp::create(builder, x[0], x[1]));
        });
    root = {roots, Shape(axes.take_front(getRank(weights)))};
    inSums.append(2, *root);
  }

  /// The features are spectra from `scaleForParseval`, whose first entry then gives a ring's sum.
  void sumOverSpectra(int64_t longitudes) {
    int64_t rank = getRank(features);
    ArrayRef<int64_t> spectrum = getShape(features).take_back(2);
    std::vector<double> weights(spectrum.front() * spectrum.back());
    weights.front() = std::sqrt(double(longitudes));
    inSums.push_back({builder.constant(spectrum, element, weights), {rank - 2, rank - 1}});
  }

  Value sumProducts() {
    Labelled all = Labelled::inOrder(features);
    Value weighted = root ? builder.sumProducts({all, *root}, all.labels) : features;
    return multiplyFeatures(builder, weighted, weighted, first, channels, end);
  }

  /// From the sum of the products. `points` counts the samples and their positions.
  Value finish(Value square, double points, bool hasBias, bool ofErrors) {
    int64_t order = getShape(square).back();
    if (hasBias) {
      // Of the last row, only the corner lies in the upper triangle.
      Value column = builder.reshape(sumFeatures(), {groups, order, 1});
      square = ConcatOp::create(builder, RankedTensorType::get({groups, order, order + 1}, element),
                                ValueRange{square, column}, 2);
      IndexRuns rows({0, 1, order++});
      rows.append({IndexRun::kFill, 0, 1});
      square = builder.gather(square, 1, rows, 0, points);
    }
    double scale = ofErrors ? samples * samples / points : 1 / samples;
    square = builder.map(getShape(square), Labelled::inOrder(square), [&](ValueRange x) {
      return arith::MulFOp::create(builder, x[0], builder.scalar(element, scale));
    });
    return PackOp::create(builder, RankedTensorType::get({groups, countTriangle(order)}, element),
                          square);
  }

  [[nodiscard]] Value getFeatures() const { return features; }

  /// The axes of the features that are neither samples, groups nor features.
  [[nodiscard]] Shape listPositionAxes() const {
    Shape axes = countUp(std::min<int64_t>(1, first), first);
    llvm::append_range(axes, countUp(end, getRank(features)));
    return axes;
  }

private:
  /// Expanded features are summed as a product with a field of weights, which goes in tiles too.
  Value sumFeatures() {
    Labelled all = Labelled::inOrder(features);
    if (end == channels + 1) {
      inSums.push_back(all);
      return builder.sumProducts(inSums, countUp(first, end));
    }
    Shape axes = countUp(0, first);
    llvm::append_range(axes, countUp(end, getRank(features)));
    Shape points =
        llvm::map_to_vector(axes, [&](int64_t axis) { return getShape(features)[axis]; });
    inSums.push_back({builder.fill(points, element, 1), axes});
    return builder.contract({builder.sumProducts(inSums, axes), axes}, all, countUp(first, end));
  }

  PrimitiveBuilder &builder;
  Type element;
  int64_t groups;
  Value features;
  /// The axis of the groups if there is one, that of the channels, and the one after all features.
  int64_t first, channels = 0, end = 0;
  double samples;
  /// What each side of a product is multiplied by.
  std::optional<Labelled> root;
  /// What a term of a plain sum is multiplied by.
  SmallVector<Labelled> inSums;
};

/// The products of two rings of `longitudes` then sum as those of their spectra do. A stencil acts
/// on each order by itself, so this can come before it.
Value scaleForParseval(PrimitiveBuilder &builder, Value spectrum, int64_t longitudes,
                       int64_t period) {
  std::vector<double> roots(getShape(spectrum).back());
  // Any other order stands for its mirror image too.
  for (int64_t m = 0; m < std::ssize(roots); ++m)
    roots[m] = std::sqrt(double(longitudes) / (m == 0 || 2 * m == period ? 1 : 2));
  Labelled all = Labelled::inOrder(spectrum);
  Value scales = builder.constant(std::ssize(roots), getElementType(spectrum), roots);
  return builder.sumProducts({all, {scales, {all.labels.back()}}}, all.labels);
}

FftOp transform(PrimitiveBuilder &builder, Value fields, int64_t period) {
  Shape shape(getShape(fields));
  shape.back() = 2 * shape.back() / period;
  shape.push_back(period / 2 + 1);
  return FftOp::create(builder, RankedTensorType::get(shape, getElementType(fields)), fields,
                       /*adjoint=*/false);
}

BandedOp applyStencil(PrimitiveBuilder &builder, Value fields, FilterAttr filter, bool fourier) {
  return BandedOp::create(builder, fields, filter, fourier, filter.getTransposed(),
                          /*summing=*/false);
}

/// Both ways have the same products to sum, so only the stencils and the FFT count.
bool isFourierCheaper(PrimitiveBuilder &builder, Value fields, FilterAttr filter) {
  BandedOp direct = applyStencil(builder, fields, filter, /*fourier=*/false);
  FftOp fft = transform(builder, fields, filter.getCentres().getNlon());
  BandedOp fourier = applyStencil(builder, fft, filter, /*fourier=*/true);
  bool isCheaper = fourier.countOperations() + 2 * fft.countOperations() < direct.countOperations();
  direct.erase();
  fourier.erase();
  fft.erase();
  return isCheaper;
}

} // namespace

Value decompose(PrimitiveBuilder &builder, KfacFactorOp op) {
  Factor factor(builder, op.getInput(), op.getChannelAxis(), int64_t(op.getGroups()));
  Shape windows = op.getWindowCounts();
  Value square;
  if (Shape taps = op.getTaps(); !taps.empty()) {
    square = multiplyPatchesByLag(builder, op, factor.getFeatures());
    factor.expand(unfoldPatches(builder, op, factor.getFeatures(), taps), std::ssize(taps));
  }
  if (Value weights = op.getPositionWeights())
    factor.weigh(weights, factor.listPositionAxes());
  windows[op.getChannelAxis()] = 1;
  return factor.finish(square ? square : factor.sumProducts(),
                       double(ShapedType::getNumElements(windows)), op.getBias(), op.getErrors());
}

Value decompose(PrimitiveBuilder &builder, KfacDiscoFactorOp op) {
  int64_t axis = getRank(op.getInput()) - 3;
  Factor factor(builder, op.getInput(), axis, int64_t(op.getGroups()));
  FilterAttr filter = op.getFilter();
  bool fourier = op.getAlgorithm() ? op.getAlgorithm() == Algorithm::Fourier
                                   : isFourierCheaper(builder, factor.getFeatures(), filter);
  GridAttr to = op.getTo();
  Value input = factor.getFeatures();
  if (int64_t period = filter.getCentres().getNlon(); fourier)
    input = scaleForParseval(builder, transform(builder, input, period), to.getNlon(), period);
  BandedOp stencil = applyStencil(builder, input, filter, fourier);
  factor.expand(stencil, 1);
  if (fourier)
    factor.sumOverSpectra(to.getNlon());
  if (Value weights = op.getPositionWeights())
    factor.weigh(weights, getRank(stencil) - stencil.getFieldRank());
  int64_t fields = ShapedType::getNumElements(getShape(op.getInput()).take_front(axis));
  return factor.finish(factor.sumProducts(), double(fields) * double(to.getNlat() * to.getNlon()),
                       op.getBias(),
                       /*ofErrors=*/false);
}

} // namespace sphere
