#include "passes/algorithms/DiscoPrices.h"

#include "passes/Passes.h"
#include "runtime/tables/Fourier.h"
#include "runtime/tables/FourierStencil.h"

using namespace mlir;

namespace sphere {
namespace {

/// One operation of a stencil that makes K features, and of one that sums them; the second has
/// fewer products for each value that it loads.
constexpr double kExpandingPrice = 1.4;
constexpr double kSummingPrice = 2.6;
/// A summing stencil keeps the features of a whole band. Past this size they leave the cache.
constexpr double kCachedBandBytes = 6e6;
constexpr double kUncachedBandFactor = 3.5;
constexpr double kFftPricePerPointAndLevel = 6;
/// Lengths with a large prime factor go through two transforms of twice the length.
constexpr double kAwkwardLengthFactor = 3;
/// An FFT runs this many fields at once, and fewer take as long.
constexpr double kFftBatch = 8;
constexpr double kTableValuePrice = 30;
/// Bringing a point into and out of the direct stencil's buffers.
constexpr double kCopyPrice = 14;
constexpr double kFeaturePrice = 5;
/// Making one point of a resampled field.
constexpr double kBlendPrice = 50;

/// On a GPU, a summing stencil waits for the cache, from which it loads all K features.
constexpr double kGpuSummingFactor = 4;
/// The features of a mix before the stencil are stored whole. If they are larger than both a slab
/// and this many times the result, that order is priced out, so that the workspace stays bounded.
constexpr double kMostStoredOutputs = 3;
constexpr double kOversizeFactor = 100;

int64_t countFields(Value tensor, int64_t fieldRank) {
  return ShapedType::getNumElements(getShape(tensor).drop_back(fieldRank));
}

/// The entries of the weights along the labels that `other` lacks, without the K functions.
int64_t countChannels(BandedOp stencil, ContractOp mix, ArrayRef<int64_t> other) {
  int64_t count = 1;
  for (auto [label, extent] : llvm::zip(mix.getLhsLabels(), getShape(mix.getLhs())))
    count *= label == stencil.getBatchRank() || llvm::is_contained(other, label) ? 1 : extent;
  return count;
}

} // namespace

DiscoPrices::DiscoPrices(DiscoOp op, TargetAttr target)
    : DiscoPrices(op.getFilter(), op.getFilter().getTransposed(), countFields(op.getInput(), 2),
                  countFields(op->getResult(0), 2), getShape(op.getWeight())[1],
                  getShape(op.getWeight())[0] / op.getGroupCount(), getElementType(op.getInput()),
                  target) {}

DiscoPrices::DiscoPrices(BandedOp stencil, ContractOp mix, TargetAttr target)
    : DiscoPrices(stencil.getFilter(), stencil.getAdjoint(),
                  countFields(mix.getRhs(), stencil.getFieldRank()),
                  countFields(stencil, stencil.getFieldRank()),
                  countChannels(stencil, mix, countUp(0, getRank(mix))),
                  countChannels(stencil, mix, mix.getRhsLabels()), getElementType(mix), target) {}

DiscoPrices::DiscoPrices(FilterAttr table, bool adjoint, int64_t inputs, int64_t outputs,
                         int64_t inputsOfGroup, int64_t outputsOfGroup, Type element,
                         TargetAttr target)
    : target(target), element(element), filter(table.getValue()),
      input(inputs, adjoint ? table.getCentres() : table.getSamples()),
      output(outputs, adjoint ? table.getSamples() : table.getCentres()),
      groupInputs(double(inputsOfGroup)), groupOutputs(double(outputsOfGroup)),
      functions(double(table.getBasis().getFunctionCount())),
      points(double(tables::DiscoGeometry(filter).getPointCount())),
      ringPairs(double(tables::countRingPairs(filter))) {
  double bandLength = ringPairs * double(output.longitudes) / output.points;
  bandBytes = double(outputsOfGroup) * functions * bandLength *
              double(input.longitudes * getElementBytes(widen(element)));
}

/// Counts the operations for one field.
double DiscoPrices::countStencilOperations(Algorithm algorithm) const {
  return algorithm == Algorithm::Direct
             ? 2 * points * functions * double(filter.centres.nlon)
             : 4 * ringPairs * double(tables::getSpectraPerRingPair(filter, 1));
}

double DiscoPrices::getOnGpu(Algorithm algorithm, Mix mix) const {
  Roofline roofline(target);
  Type wide = widen(element);
  const Side &stencilled = mix == Mix::After ? input : output;
  const Side &mixed = mix == Mix::After ? output : input;
  auto countBytes = [&](const Side &side) {
    return side.fields * side.points * double(getElementBytes(wide));
  };
  ProductSize size{int64_t(output.fields / std::max(groupOutputs, 1.0)), int64_t(groupOutputs),
                   int64_t(mixed.points), int64_t(groupInputs * functions)};
  double busy =
      roofline.timeStencil(stencilled.fields * countStencilOperations(algorithm), wide) *
          (mix == Mix::After ? 1 : kGpuSummingFactor) +
      std::min(roofline.timeArithmetic(2 * output.fields * double(size.depth) * mixed.points, wide),
               roofline.timeOwnProduct(size, 64, 128, wide,
                                       element.isBF16()  ? Rounding::Bf16
                                       : element.isF16() ? Rounding::Tf32
                                                         : target.getPrecision()));
  double seconds = roofline.timeStep(busy, countBytes(input) + countBytes(output));
  if (double features = functions * countBytes(output) / output.points * input.points;
      mix == Mix::Before)
    seconds += roofline.timeStep(0, 2 * features) *
               (features > std::max<double>(kSlabBytes, kMostStoredOutputs * countBytes(output))
                    ? kOversizeFactor
                    : 1);
  if (algorithm == Algorithm::Fourier)
    seconds +=
        roofline.timeStep(0, 2 * countBytes(input)) + roofline.timeStep(0, 2 * countBytes(output));
  return roofline.toPrice(seconds);
}

double DiscoPrices::getBlending() const {
  if (!target.isCuda())
    return kBlendPrice * input.fields * input.points;
  Roofline roofline(target);
  return roofline.toPrice(
      roofline.timeStep(0, input.fields * input.points * double(getElementBytes(element))));
}

double DiscoPrices::get(Algorithm algorithm, Mix mix) const {
  if (target.isCuda())
    return getOnGpu(algorithm, mix);
  const Side &stencilled = mix == Mix::After ? input : output;
  const Side &mixed = mix == Mix::After ? output : input;
  double mixing = 2 * output.fields * groupInputs * functions * mixed.points;
  double features = kFeaturePrice * stencilled.fields * functions * mixed.points;
  double perOperation = stencilled.fields * (mix == Mix::After ? kExpandingPrice : kSummingPrice);
  if (algorithm == Algorithm::Direct)
    return mixing + features + perOperation * countStencilOperations(algorithm) +
           kCopyPrice * (input.fields * input.points + output.fields * output.points);
  if (mix == Mix::Before && bandBytes > kCachedBandBytes)
    perOperation *= kUncachedBandFactor;
  return mixing + features +
         (perOperation + kTableValuePrice / 4) * countStencilOperations(algorithm) +
         input.priceFft() + output.priceFft();
}

DiscoPrices::Side::Side(int64_t fields, GridAttr grid)
    : fields(double(fields)), points(double(grid.getNlat() * grid.getNlon())),
      longitudes(grid.getNlon()) {}

double DiscoPrices::Side::priceFft() const {
  double length = longitudes % 2 ? 2 : 1;
  if (!tables::hasOnlySmallFactors(longitudes))
    length *= kAwkwardLengthFactor;
  return kFftPricePerPointAndLevel * std::ceil(fields / kFftBatch) * kFftBatch * points * length *
         std::log2(double(longitudes + 1));
}

} // namespace sphere
