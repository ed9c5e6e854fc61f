#include "io/Globe.h"

#include "runtime/Error.h"

#include "llvm/Support/FormatVariadic.h"

#include <algorithm>
#include <cmath>
#include <numbers>

using sphere::tables::GridKind;

namespace sphere::files {
namespace {

/// In steps of an even grid.
double measureDistance(const std::vector<double> &latitudes, const tables::Grid &grid) {
  std::vector<double> rings = listLatitudes(grid);
  double largest = 0;
  for (size_t i = 0; i < rings.size(); ++i)
    largest = std::max(largest, std::abs(latitudes[i] - rings[i]));
  return largest * double(grid.nlat) / 180;
}

void checkCoordinates(const std::vector<double> &values, const std::string &what) {
  if (values.size() < 2)
    throw Error("it has fewer than two " + what + ", so it is not the whole globe");
  if (!std::ranges::all_of(values, [](double value) { return std::abs(value) < 1e4; }))
    throw Error("some of its " + what + " are missing, or are not degrees");
}

/// From `a` to `b` the shorter way round, eastward.
double measureTurn(double a, double b) { return std::remainder(b - a, 360); }

} // namespace

RingOrder::RingOrder(std::vector<double> latitudes) : count(std::ssize(latitudes)) {
  checkCoordinates(latitudes, "latitudes");
  isFromSouth = latitudes.front() < latitudes.back();
  if (isFromSouth)
    std::ranges::reverse(latitudes);
  // A grid of the kind NorthPole ends one step short.
  double reach = 90 - (1 + kToleranceInSteps) * 180 / double(count);
  if (latitudes.front() < reach || latitudes.back() > -reach)
    throw Error(llvm::formatv("it covers latitudes {0:F2} to {1:F2}, not the whole globe",
                              latitudes.back(), latitudes.front()));
  std::pair<double, GridKind> nearest = {HUGE_VAL, {}};
  for (GridKind candidate : {GridKind::Equiangular, GridKind::CellCentred, GridKind::LegendreGauss,
                             GridKind::NorthPole, GridKind::Lobatto, GridKind::Trapezoidal}) {
    kind = candidate;
    double distance = measureDistance(latitudes, {kind, count, 1});
    if (distance <= kToleranceInSteps)
      return;
    nearest = std::min(nearest, {distance, kind});
  }
  throw Error(llvm::formatv("its {0} latitudes from {1:F2} to {2:F2} are uneven or off centre: "
                            "they lie up to {3:F2} degrees from those of the nearest grid, {4}",
                            count, latitudes.back(), latitudes.front(),
                            nearest.first * 180 / double(count),
                            tables::kGridKindNames[size_t(nearest.second)]));
}

ColumnOrder::ColumnOrder(const std::vector<double> &longitudes) : count(std::ssize(longitudes)) {
  checkCoordinates(longitudes, "longitudes");
  double start = longitudes.front();
  if (count > 2 && std::abs(measureTurn(start, longitudes.back())) < 90 / double(count))
    --count;
  isWestward = measureTurn(start, longitudes[1]) < 0;
  double step = 360 / double(count);
  auto isEven = [&](double spacing) {
    for (int64_t i = 0; i < count; ++i)
      if (std::abs(measureTurn(start + spacing * double(i), longitudes[i])) >
          kToleranceInSteps * std::abs(spacing))
        return false;
    return true;
  };
  if (!isEven(isWestward ? -step : step)) {
    double span = 0;
    for (int64_t i = 1; i < count; ++i)
      span += measureTurn(longitudes[i - 1], longitudes[i]);
    bool isRegional = std::abs(span) < 360 - 1.5 * step || isEven(span / double(count - 1));
    throw Error(llvm::formatv(isRegional ? "it covers longitudes {0:F2} to {1:F2}, not the whole "
                                           "globe in even steps"
                                         : "its longitudes from {0:F2} to {1:F2} are uneven",
                              start, longitudes.back()));
  }
  double stepsEast = std::floor(start / step + kToleranceInSteps);
  firstLongitude = start - stepsEast * step;
  if (firstLongitude < kToleranceInSteps * step)
    firstLongitude = 0;
  storedFirst = (int64_t(isWestward ? stepsEast : -stepsEast) % count + count) % count;
}

void checkGridSize(uint64_t rings, uint64_t columns) {
  if (rings > tables::kMaxRings || columns > tables::kMaxLongitudes + 1)
    throw Error(llvm::formatv("its grid of {0} x {1} is past the limit of {2} x {3}", rings,
                              columns, tables::kMaxRings, tables::kMaxLongitudes));
}

std::vector<double> listLatitudes(const tables::Grid &grid) {
  std::vector<double> latitudes = tables::getRings(grid)->colatitudes;
  // Rounded, so that 89.75 can be looked up as 89.75.
  for (double &angle : latitudes)
    angle = std::round((90 - angle * 180 / std::numbers::pi) * 1e9) / 1e9 + 0.0;
  return latitudes;
}

std::vector<double> listLongitudes(const Coordinates &coordinates) {
  std::vector<double> longitudes(coordinates.grid.nlon);
  for (size_t i = 0; i < longitudes.size(); ++i)
    longitudes[i] = coordinates.firstLongitude + 360 * double(i) / double(longitudes.size());
  return longitudes;
}

bool haveSameRings(const tables::Grid &a, const tables::Grid &b) {
  return a.nlat == b.nlat && measureDistance(listLatitudes(a), b) <= kToleranceInSteps;
}

std::string spell(const tables::Grid &grid) {
  return llvm::formatv("<{0}, {1} x {2}>", tables::kGridKindNames[size_t(grid.kind)], grid.nlat,
                       grid.nlon);
}

} // namespace sphere::files
