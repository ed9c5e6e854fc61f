// A spectral convolution is a linear layer for each degree, whose positions are the orders from −l
// to l. Summed over those, the factors are real, and act alike on both parts of the weight.
// Neighbouring degrees share their factors, in bands.
//
// The transforms here repeat those of the layer and of its backward pass, and are merged with them
// once all are decomposed.

#include "passes/gradients/Taps.h"
#include "passes/kfac/LayerBuilder.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace sphere::kfac {
namespace {

/// Returns the first degree of each band, and then `degrees`. The bands widen geometrically, since
/// spectra tend to fall as a power of the degree. Checkpoints and `th.KFAC` rely on this rule.
Shape splitIntoBands(int64_t degrees, int64_t most) {
  Shape ends = {0};
  for (int64_t left = std::min(most, degrees); left > 0; --left) {
    int64_t first = ends.back() + 1;
    double ratio = std::pow(double(degrees + 1) / double(first), 1 / double(left));
    ends.push_back(std::max<int64_t>(first, std::llround(double(first) * ratio) - 1));
  }
  return ends;
}

class SpectralForm final : public LayerForm {
public:
  SpectralForm(SpectralConvOp conv, int64_t mostBands)
      : from(conv.getFrom()), to(conv.getTo()), weight(conv.getWeight()),
        spectralBias(conv.getBias()), groups(getShape(weight)[0]), degrees(getShape(weight)[3]),
        ends(splitIntoBands(degrees, mostBands)), bands(std::ssize(ends) - 1) {
    op = conv;
    input = conv.getInput();
    output = conv.getResult();
    blocks = groups * bands;
    features = getShape(weight)[1];
    outputs = getShape(weight)[2];
    ArrayRef<int64_t> leading = getLeadingShape(input, from).drop_back();
    fields = product(leading);
    samples = leading.empty() ? 1 : leading.front();
  }

  [[nodiscard]] std::string describe(bool) const override {
    return llvm::formatv("spectral_conv, groups {0}, {1} degrees in {2} band{3}", groups, degrees,
                         bands, bands == 1 ? "" : "s");
  }

  FailureOr<Value> computeInputFactor(LayerBuilder &b, const Layer &layer) const override {
    Value wide = b.convert(input, getRealType(weight));
    // The phases of the bias count from the first longitude.
    tables::Grid unturned = from.getValue();
    unturned.firstLongitude.reset();
    auto analysis = ShtOp::create(b, getCoefficientType(input, from), ValueRange(wide),
                                  b.getNamedAttr("grid", GridAttr::get(b.getContext(), unturned)));
    analysis.setLmax(degrees);
    analysis.setMmax(degrees);
    Value parts = viewAsReal(b, analysis);
    if (spectralBias)
      parts = b.add(parts, computeBiasTerm(b, wide, parts));
    return sumOverBands(
        b, parts, [&](double copies) { return layer.scale * std::sqrt(copies); },
        [&](Interval band) { return 1 / double(samples * band.size()); });
  }

  Value computeErrorFactor(LayerBuilder &b, Value error) const override {
    // The layer's own synthesis has an axis for the groups, and only an equal one is merged with
    // it.
    Shape grouped(getLeadingShape(error, to).drop_back());
    grouped.append(groups > 1 ? 1 : 0, groups);
    grouped.push_back(outputs);
    Value seed = b.reshape(b.convert(error, getRealType(weight)), to.getFieldShape(grouped));
    RankedTensorType type = getCoefficientType(seed, to);
    Shape stored(type.getShape());
    stored.push_back(2);
    // A synthesis is linear, so its gradient is the same at any coefficients.
    Value zeros = b.constant(stored, getRealType(weight), 0.0);
    Value synthesis =
        IshtOp::create(b, seed.getType(), ValueRange(AsComplexOp::create(b, type, zeros)),
                       b.getNamedAttr("grid", to));
    // The gradient by a coefficient has a term for each order that it stands for.
    return sumOverBands(
        b, GradientOp::create(b, synthesis, zeros, seed),
        [](double copies) { return copies > 0 ? 1 / std::sqrt(copies) : 0; },
        [&](Interval band) {
          return double(samples) * double(samples) / double(fields) / countOrders(band);
        });
  }

  /// The matrices are [groups, degrees, outputs, parts, inputs].
  Value toMatrices(LayerBuilder &b, Value gradient) const override {
    return b.permute(b.reshape(gradient, getStoredShape(weight)), {0, 3, 2, 4, 1});
  }

  Value fromMatrices(LayerBuilder &b, Value matrices) const override {
    return b.permute(matrices, {0, 4, 2, 1, 3});
  }

  /// These weights are as large as fields, so a rank keeps to the degrees that it holds of them.
  Value share(LayerBuilder &b, Value matrices) const override {
    return b.splitLike(matrices, 1, weight, 3);
  }

  Value applyInverses(LayerBuilder &b, Value ofErrors, Value matrices,
                      Value ofInputs) const override {
    return b.einsum("glop,glpcq,glqi->gloci",
                    {repeatForDegrees(b, ofErrors), matrices, repeatForDegrees(b, ofInputs)},
                    getShape(matrices));
  }

private:
  [[nodiscard]] RankedTensorType getCoefficientType(Value field, GridAttr grid) const {
    Shape shape(getLeadingShape(field, grid));
    shape.append(2, degrees);
    return RankedTensorType::get(shape, getElementType(weight));
  }

  /// Returns for how many of the orders from −l to l a coefficient stands in the synthesis.
  [[nodiscard]] double countCopies(int64_t l, int64_t m) const {
    return m > l || m >= to.getValue().countOrders() ? 0 : double(to.getValue().countImages(m));
  }

  [[nodiscard]] double countOrders(Interval band) const {
    int64_t count = 0;
    for (int64_t l = band.begin; l < band.end; ++l)
      count += to.isRectangular() ? std::min(2 * l + 1, to.getNlon()) : 2 * l + 1;
    return double(count);
  }

  Value computeBiasTerm(LayerBuilder &b, Value field, Value like) const {
    Value integrals = IntegrateOp::create(b, b.getType(getLeadingShape(field, from)), field, from);
    Value parts = b.reshape(viewAsReal(b, spectralBias), getShape(like).take_back(4));
    return b.multiply(integrals, b.broadcast(parts, getShape(like), countUp(-4, 0)));
  }

  /// Returns the constant [bands, degrees] that is `getWeight` within each band, and 0 elsewhere.
  Value tabulateBands(LayerBuilder &b, function_ref<double(Interval)> getWeight) const {
    std::vector<double> table(bands * degrees);
    for (int64_t i = 0; i < bands; ++i)
      std::fill_n(table.begin() + i * degrees + ends[i], ends[i + 1] - ends[i],
                  getWeight({ends[i], ends[i + 1]}));
    return b.constant({bands, degrees}, getRealType(weight), table);
  }

  /// Multiplies each of the coefficients [..., channels, l, m, parts] by `getScale` of its copies,
  /// and sums their outer products over each band, times `getWeight`.
  Value sumOverBands(LayerBuilder &b, Value parts, function_ref<double(double)> getScale,
                     function_ref<double(Interval)> getWeight) const {
    std::vector<double> scales(degrees * degrees);
    for (int64_t i = 0; i < degrees * degrees; ++i)
      scales[i] = getScale(countCopies(i / degrees, i % degrees));
    int64_t order = countElements(parts) / (fields * groups * degrees * degrees * 2);
    Value grouped = b.reshape(parts, {fields, groups, order, degrees, degrees, 2});
    Value byDegree = b.permute(grouped, {0, 1, 3, 2, 5, 4});
    Value table = b.constant({degrees, degrees}, getRealType(weight), scales);
    Value scaled = b.multiply(b.broadcast(table, getShape(byDegree), {2, 5}), byDegree);
    Value means =
        b.multiplyChannels(b.reshape(scaled, {fields, groups * degrees * order, 2, degrees}), 1,
                           groups * degrees, /*areErrors=*/false);

    // An einsum might be rounded, which could make a factor indefinite.
    int64_t packed = getShape(means).back();
    Shape shape = {groups, bands, degrees, packed};
    Value weights =
        tabulateBands(b, [&](Interval band) { return double(fields) * getWeight(band); });
    Value ofDegrees = b.reshape(means, {groups, degrees, packed});
    Value terms =
        b.multiply(b.broadcast(weights, shape, {1, 2}), b.broadcast(ofDegrees, shape, {0, 2, 3}));
    Value sums =
        ReduceOp::create(b, b.getType({groups, bands, packed}), terms, Reduction::Sum, Shape{2});
    return b.reshape(sums, {blocks, packed});
  }

  Value repeatForDegrees(LayerBuilder &b, Value inverses) const {
    int64_t order = getShape(inverses).back();
    Value ofBands = b.reshape(inverses, {groups, bands, order, order});
    if (bands == degrees)
      return ofBands;
    return b.einsum("bl,gbij->glij", {tabulateBands(b, [](Interval) { return 1.0; }), ofBands},
                    {groups, degrees, order, order});
  }

  GridAttr from, to;
  Value weight, spectralBias;
  int64_t groups, degrees;
  Shape ends;
  int64_t bands;
  /// Leading axes after the first count as positions, so a sample may have several fields.
  int64_t fields, samples;
};

} // namespace

std::unique_ptr<LayerForm> matchSpectralLayer(OpOperand &weight, int64_t mostBands) {
  auto conv = dyn_cast<SpectralConvOp>(weight.getOwner());
  if (!conv || &weight != &conv.getWeightMutable())
    return nullptr;
  return std::make_unique<SpectralForm>(conv, mostBands);
}

} // namespace sphere::kfac
