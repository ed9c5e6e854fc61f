#include "passes/DiscoPrices.h"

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

} // namespace

DiscoPrices::DiscoPrices(DiscoOp op)
    : filter(op.getFilter().getValue()), input(op.getInput()), output(op->getResult(0)),
      groupInputs(double(getShape(op.getWeight())[1])),
      functions(double(getShape(op.getWeight())[2])),
      points(double(tables::DiscoGeometry(filter).getPointCount())),
      ringPairs(double(tables::countRingPairs(filter))) {
  int64_t groupOutputs = getShape(op.getWeight())[0] / op.getGroupCount();
  double bandLength = ringPairs / double(getShape(op->getResult(0)).end()[-2]);
  bandBytes = double(groupOutputs) * functions * bandLength *
              double(input.longitudes * getElementBytes(getElementType(op.getInput())));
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

DiscoPrices::Side::Side(Value field)
    : fields(double(ShapedType::getNumElements(getShape(field).drop_back(2)))),
      points(double(ShapedType::getNumElements(getShape(field).take_back(2)))),
      longitudes(getShape(field).back()) {}

double DiscoPrices::Side::priceFft() const {
  double length = longitudes % 2 ? 2 : 1;
  if (!tables::hasOnlySmallFactors(longitudes))
    length *= kAwkwardLengthFactor;
  return kFftPricePerPointAndLevel * std::ceil(fields / kFftBatch) * kFftBatch * points * length *
         std::log2(double(longitudes + 1));
}

} // namespace sphere
