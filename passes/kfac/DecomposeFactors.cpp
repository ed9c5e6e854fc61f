// A factor is the product of a layer's features with themselves. The features are a view or the
// result of a stencil, and the same value on both sides, so kernels never store them.

#include "passes/kfac/DecomposeFactors.h"

#include "dialect/Triangles.h"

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
    Labelled root{roots, Shape(axes.take_front(getRank(weights)))};
    inProducts.push_back(root);
    inSums.append(2, root);
  }

  /// The features are spectra of rings of `longitudes`, as an adjoint `fft` takes them.
  void useParseval(int64_t longitudes, int64_t period) {
    int64_t rank = getRank(features);
    ArrayRef<int64_t> spectrum = getShape(features).take_back(2);
    std::vector<double> roots(spectrum.back());
    // Any other order holds its mirror image too.
    for (int64_t m = 0; m < spectrum.back(); ++m)
      roots[m] = std::sqrt(double(longitudes) / (m == 0 || 2 * m == period ? 1 : 2));
    inProducts.push_back({builder.constant(spectrum.back(), element, roots), {rank - 1}});
    std::vector<double> ofMean(spectrum.front() * spectrum.back());
    ofMean.front() = double(longitudes);
    inSums.push_back({builder.constant(spectrum, element, ofMean), {rank - 2, rank - 1}});
    innerAxes = 2;
  }

  /// `points` counts the samples and their positions.
  Value build(double points, bool hasBias, bool ofErrors) {
    Value square = sumProducts();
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
  Value multiply(ArrayRef<Labelled> weights, ArrayRef<int64_t> labels) {
    SmallVector<Labelled> factors = {Labelled::inOrder(features)};
    llvm::append_range(factors, weights);
    return builder.sumProducts(factors, labels);
  }

  Value sumProducts() {
    int64_t rank = getRank(features);
    Labelled rows =
        Labelled::inOrder(inProducts.empty() ? features : multiply(inProducts, countUp(0, rank)));
    Labelled columns = rows;
    Shape labels = countUp(first, end);
    for (int64_t axis = channels; axis < end; ++axis)
      labels.push_back(columns.labels[axis] += rank);
    int64_t order = ShapedType::getNumElements(getShape(features).slice(channels, end - channels));
    return builder.reshape(builder.contract(rows, columns, labels), {groups, order, order});
  }

  /// Expanded features are summed row by row first, so that a tile of them stays small.
  Value sumFeatures() {
    if (end == channels + 1)
      return multiply(inSums, countUp(first, end));
    Value rows = multiply(inSums, countUp(0, getRank(features) - innerAxes));
    return builder.sumProducts(Labelled::inOrder(rows), countUp(first, end));
  }

  PrimitiveBuilder &builder;
  Type element;
  int64_t groups;
  Value features;
  /// The axis of the groups if there is one, that of the channels, and the one after all features.
  int64_t first, channels = 0, end = 0;
  /// Those of one row.
  int64_t innerAxes = 1;
  double samples;
  /// What each side of a product is multiplied by, and what a term of a plain sum is.
  SmallVector<Labelled> inProducts, inSums;
};

BandedOp applyStencil(PrimitiveBuilder &builder, Value fields, FilterAttr filter, bool fourier) {
  if (fourier) {
    int64_t period = filter.getCentres().getNlon();
    Shape shape(getShape(fields));
    shape.back() = 2 * shape.back() / period;
    shape.push_back(period / 2 + 1);
    fields = FftOp::create(builder, RankedTensorType::get(shape, getElementType(fields)), fields,
                           /*adjoint=*/false);
  }
  return BandedOp::create(builder, fields, filter, fourier, filter.getTransposed(),
                          /*summing=*/false);
}

/// Both ways have the same products to sum, so only the stencils and the FFT count.
bool isFourierCheaper(PrimitiveBuilder &builder, Value fields, FilterAttr filter) {
  BandedOp direct = applyStencil(builder, fields, filter, /*fourier=*/false);
  BandedOp fourier = applyStencil(builder, fields, filter, /*fourier=*/true);
  auto fft = fourier.getInput().getDefiningOp<FftOp>();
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
  if (Shape taps = op.getTaps(); !taps.empty()) {
    Shape shape(getShape(factor.getFeatures()).drop_back(taps.size()));
    llvm::append_range(shape, taps);
    llvm::append_range(shape, ArrayRef(windows).take_back(taps.size()));
    factor.expand(UnfoldOp::create(builder, op.getType().clone(shape), factor.getFeatures(),
                                   op.getStrides(), op.getDilations()),
                  std::ssize(taps));
  }
  if (Value weights = op.getPositionWeights())
    factor.weigh(weights, factor.listPositionAxes());
  windows[op.getChannelAxis()] = 1;
  return factor.build(double(ShapedType::getNumElements(windows)), op.getBias(), op.getErrors());
}

Value decompose(PrimitiveBuilder &builder, KfacDiscoFactorOp op) {
  int64_t axis = getRank(op.getInput()) - 3;
  Factor factor(builder, op.getInput(), axis, int64_t(op.getGroups()));
  FilterAttr filter = op.getFilter();
  bool fourier = op.getAlgorithm() ? op.getAlgorithm() == Algorithm::Fourier
                                   : isFourierCheaper(builder, factor.getFeatures(), filter);
  BandedOp stencil = applyStencil(builder, factor.getFeatures(), filter, fourier);
  factor.expand(stencil, 1);
  GridAttr to = op.getTo();
  if (fourier)
    factor.useParseval(to.getNlon(), filter.getCentres().getNlon());
  if (Value weights = op.getPositionWeights())
    factor.weigh(weights, getRank(stencil) - stencil.getFieldRank());
  int64_t fields = ShapedType::getNumElements(getShape(op.getInput()).take_front(axis));
  return factor.build(double(fields) * double(to.getNlat() * to.getNlon()), op.getBias(),
                      /*ofErrors=*/false);
}

} // namespace sphere
