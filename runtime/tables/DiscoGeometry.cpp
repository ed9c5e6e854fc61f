#include "runtime/tables/DiscoGeometry.h"

#include "runtime/tables/ComposedFilter.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

namespace sphere::tables {
namespace {

using std::numbers::pi;

std::vector<Interval> findRingsInReach(const DiscoFilter &filter) {
  // The margin covers the rounding of the exact distance test, which has the last word.
  double reach = filter.getRadius() + 1e-7;
  auto centres = getRings(filter.centres);
  auto samples = getRings(filter.samples);
  Interval centreRings = filter.getCentreRings();
  Interval sampleRings = filter.getSampleRings();
  auto share = std::span(samples->colatitudes).subspan(sampleRings.begin, sampleRings.size());
  std::vector<Interval> bands;
  for (double theta :
       std::span(centres->colatitudes).subspan(centreRings.begin, centreRings.size()))
    bands.push_back({std::ranges::lower_bound(share, theta - reach) - share.begin(),
                     std::ranges::upper_bound(share, theta + reach) - share.begin()});
  return bands;
}

} // namespace

std::vector<Interval> findBands(const DiscoFilter &filter, bool adjoint) {
  std::vector<Interval> ofCentres =
      filter.isComposed() ? findComposedBands(filter) : findRingsInReach(filter);
  if (!adjoint)
    return ofCentres;
  std::vector<Interval> bands(filter.getSampleRings().size());
  for (int64_t t = 0; t < std::ssize(ofCentres); ++t)
    for (int64_t j = ofCentres[t].begin; j < ofCentres[t].end; ++j)
      bands[j] = {bands[j].empty() ? t : bands[j].begin, t + 1};
  return bands;
}

int64_t countRingPairs(const DiscoFilter &filter) {
  int64_t pairs = 0;
  for (Interval band : findBands(filter, /*adjoint=*/false))
    pairs += band.size();
  return pairs;
}

std::vector<DiscoGeometry::Angle> DiscoGeometry::tabulate(const std::vector<double> &angles,
                                                          Interval share) {
  std::vector<Angle> table;
  table.reserve(share.size());
  for (double angle : std::span(angles).subspan(share.begin, share.size()))
    table.push_back({std::sin(angle), std::cos(angle)});
  return table;
}

DiscoGeometry::DiscoGeometry(const DiscoFilter &filter)
    : filter(filter),
      centreAngles(tabulate(getRings(filter.centres)->colatitudes, filter.getCentreRings())),
      sampleAngles(tabulate(getRings(filter.samples)->colatitudes, filter.getSampleRings())),
      longitudes(tabulate(getLongitudes(filter.samples.nlon), {0, filter.samples.nlon})),
      centreBands(findBands(filter, /*adjoint=*/false)),
      sampleBands(findBands(filter, /*adjoint=*/true)) {
  std::vector<int64_t> composed;
  if (filter.isComposed())
    composed = findComposedHalfWidths(filter, centreBands);
  for (int64_t t = 0; t < std::ssize(centreBands); ++t) {
    firstRuns.push_back(std::ssize(runs));
    for (int64_t j = centreBands[t].begin; j < centreBands[t].end; ++j) {
      int64_t halfWidth = filter.isComposed() ? composed[runs.size()] : findHalfWidth(t, j);
      int64_t count = std::clamp<int64_t>(2 * halfWidth + 1, 0, filter.samples.nlon);
      runs.push_back({t, j, -(count / 2), count, pointCount});
      pointCount += count;
    }
  }
}

/// The largest longitude offset inside the cap, or -1 if the ring misses it.
int64_t DiscoGeometry::findHalfWidth(int64_t centreRing, int64_t sampleRing) const {
  int64_t inside = -1;
  int64_t outside = filter.samples.nlon / 2 + 1;
  while (outside - inside > 1) {
    int64_t middle = (inside + outside) / 2;
    bool isInside =
        std::acos(getDirection(centreRing, sampleRing, middle).up) <= filter.getRadius();
    (isInside ? inside : outside) = middle;
  }
  return inside;
}

int64_t DiscoGeometry::getWidestBand(bool adjoint) const {
  return std::ranges::max(getBands(adjoint), {}, &Interval::size).size();
}

const DiscoGeometry::Run &DiscoGeometry::getRun(int64_t outputRing, int64_t inputRing,
                                                bool adjoint) const {
  int64_t centre = adjoint ? inputRing : outputRing;
  int64_t sample = adjoint ? outputRing : inputRing;
  return runs[firstRuns[centre] + sample - centreBands[centre].begin];
}

// The order of the operations is that of torch-harmonics, so that ties fall the same way.
DiscoGeometry::Direction DiscoGeometry::getDirection(int64_t centreRing, int64_t sampleRing,
                                                     int64_t column) const {
  Angle centre = centreAngles[centreRing];
  Angle sample = sampleAngles[sampleRing];
  Angle longitude = longitudes[column];
  double x = centre.cosine * longitude.cosine * sample.sine - sample.cosine * centre.sine;
  double y = longitude.sine * sample.sine;
  double z = longitude.cosine * centre.sine * sample.sine + centre.cosine * sample.cosine;
  double length = std::sqrt(x * x + y * y + z * z);
  return {x / length, y / length, z / length};
}

PolarPoint DiscoGeometry::locate(int64_t centreRing, int64_t sampleRing, int64_t column) const {
  Direction direction = getDirection(centreRing, sampleRing, column);
  double bearing = std::atan2(direction.east, direction.south);
  return {std::acos(direction.up), bearing < 0 ? bearing + 2 * pi : bearing};
}

} // namespace sphere::tables
