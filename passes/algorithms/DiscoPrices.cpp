#include "passes/algorithms/DiscoPrices.h"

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

DiscoPrices::DiscoPrices(DiscoOp op)
    : DiscoPrices(op.getFilter(), op.getFilter().getTransposed(), countFields(op.getInput(), 2),
                  countFields(op->getResult(0), 2), getShape(op.getWeight())[1],
                  getShape(op.getWeight())[0] / op.getGroupCount(), getElementType(op.getInput())) {
}

DiscoPrices::DiscoPrices(BandedOp stencil, ContractOp mix)
    : DiscoPrices(stencil.getFilter(), stencil.getAdjoint(),
                  countFields(mix.getRhs(), stencil.getFieldRank()),
                  countFields(stencil, stencil.getFieldRank()),
                  countChannels(stencil, mix, countUp(0, getRank(mix))),
                  countChannels(stencil, mix, mix.getRhsLabels()), getElementType(mix)) {}

DiscoPrices::DiscoPrices(FilterAttr table, bool adjoint, int64_t inputs, int64_t outputs,
                         int64_t inputsOfGroup, int64_t outputsOfGroup, Type element)
    : filter(table.getValue()), input(inputs, adjoint ? table.getCentres() : table.getSamples()),
      output(outputs, adjoint ? table.getSamples() : table.getCentres()),
      groupInputs(double(inputsOfGroup)), functions(double(table.getBasis().getFunctionCount())),
      points(double(tables::DiscoGeometry(filter).getPointCount())),
      ringPairs(double(tables::countRingPairs(filter))) {
  double bandLength = ringPairs * double(output.longitudes) / output.points;
  bandBytes = double(outputsOfGroup) * functions * bandLength *
              double(input.longitudes * getElementBytes(widen(element)));
}

double DiscoPrices::get(Algorithm algorithm, Mix mix) const {
  const Side &stencilled = mix == Mix::After ? input : output;
  const Side &mixed = mix == Mix::After ? output : input;
  double mixing = 2 * output.fields * groupInputs * functions * mixed.points;
  double features = kFeaturePrice * stencilled.fields * functions * mixed.points;
  double perOperation = stencilled.fields * (mix == Mix::After ? kExpandingPrice : kSummingPrice);
  if (algorithm == Algorithm::Direct)
    return mixing + features + perOperation * 2 * points * functions * double(filter.centres.nlon) +
           kCopyPrice * (input.fields * input.points + output.fields * output.points);
  if (mix == Mix::Before && bandBytes > kCachedBandBytes)
    perOperation *= kUncachedBandFactor;
  double table = ringPairs * double(tables::getSpectraPerRingPair(filter, 1));
  return mixing + features + (perOperation * 4 + kTableValuePrice) * table + input.priceFft() +
         output.priceFft();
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
