#include "io/Globe.h"

#include "runtime/Error.h"
#include "runtime/tables/Coordinates.h"
#include "runtime/tables/Points.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

using sphere::tables::GridKind;

namespace sphere::files {
namespace {

/// In steps of an even grid.
double measureDistance(const std::vector<double> &latitudes, const tables::Grid &grid) {
  auto rings = tables::getRings(grid);
  double largest = 0;
  for (auto [latitude, colatitude] : llvm::zip(latitudes, rings->colatitudes))
    largest = std::max(largest, std::abs(latitude - 90 + colatitude * 180 / std::numbers::pi));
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

/// Rounded, so that 89.75 can be looked up as 89.75.
std::vector<double> toDegrees(std::vector<double> angles) {
  for (double &angle : angles)
    angle = std::round(angle * 180 / std::numbers::pi * 1e9) / 1e9 + 0.0;
  return angles;
}

/// The kind with a formula that gives these lengths, and otherwise a reduced Gaussian grid.
tables::Grid findGridOfLengths(std::vector<int64_t> lengths, const std::vector<double> &latitudes) {
  auto count = std::ssize(lengths);
  for (tables::Grid grid : {tables::Grid::ofResolution(GridKind::Healpix, (count + 1) / 4),
                            tables::Grid::ofResolution(GridKind::Octahedral, count / 2)})
    if (grid.nlat == count && measureDistance(latitudes, grid) <= kToleranceInSteps &&
        llvm::all_of(llvm::seq(count), [&](int64_t i) { return grid.getLength(i) == lengths[i]; }))
      return grid;
  return tables::Grid::ofLengths(std::move(lengths));
}

} // namespace

PointOrder::PointOrder(const std::vector<double> &latitudes,
                       const std::vector<double> &longitudes) {
  // Far less than the distance between the rings of the finest grid.
  constexpr double kSameRing = 1e-4;
  checkCoordinates(latitudes, "latitudes");
  checkCoordinates(longitudes, "longitudes");
  std::vector<double> rings = latitudes;
  std::ranges::sort(rings, std::greater());
  std::vector<int64_t> lengths;
  size_t count = 0;
  for (double latitude : rings) {
    if (count == 0 || rings[count - 1] - latitude > kSameRing) {
      rings[count++] = latitude;
      lengths.push_back(0);
    }
    ++lengths.back();
  }
  rings.resize(count);
  if (count <= tables::kMaxRings)
    grid = findGridOfLengths(std::move(lengths), rings);
  if (!tables::findFault(grid).empty() || measureDistance(rings, grid) > kToleranceInSteps)
    throw Error(
        llvm::formatv("its {0} points lie on an unstructured grid, or on a part of the globe: "
                      "their {1} latitudes are not those of HEALPix or of a reduced Gaussian grid",
                      latitudes.size(), count));

  tables::Points points(grid);
  stored.assign(latitudes.size(), -1);
  for (auto [index, latitude, longitude] : llvm::enumerate(latitudes, longitudes)) {
    int64_t ring = std::ranges::upper_bound(rings, latitude, std::greater()) - rings.begin() - 1;
    int64_t length = grid.getLength(ring);
    double steps = longitude / 360 * double(length) - grid.getOffset(ring);
    int64_t &place = stored[points.find({ring, llvm::mod(std::llround(steps), length)})];
    if (std::abs(steps - std::round(steps)) > kToleranceInSteps || place >= 0)
      throw Error(llvm::formatv("its {0} longitudes at the latitude {1:F2} are not those of {2}",
                                length, latitude, nameGrid(grid)));
    place = int64_t(index);
  }
  if (int64_t n = grid.getResolution();
      !grid.isHealpix() || n == 1 || !std::has_single_bit(uint64_t(n)))
    return;
  tables::Grid nested = tables::Grid::ofResolution(GridKind::HealpixNested, grid.getResolution());
  tables::Points faces(nested);
  auto all = llvm::seq(std::ssize(stored));
  if (llvm::all_of(all, [&](int64_t i) { return stored[points.find(faces.locate(i))] == i; })) {
    grid = nested;
    llvm::copy(all, stored.begin());
  }
}

RingOrder::RingOrder(std::vector<double> latitudes) : count(std::ssize(latitudes)) {
  checkCoordinates(latitudes, "latitudes");
  isFromSouth = latitudes.front() < latitudes.back();
  if (isFromSouth)
    std::ranges::reverse(latitudes);
  // Some models have half cells at the poles, and give the latitudes of their middles.
  double quarter = 45 / double(count - 1);
  auto isHalfCell = [&](double latitude) {
    return std::abs(latitude - (90 - quarter)) <= 4 * quarter * kToleranceInSteps;
  };
  if (std::vector<double> moved = latitudes;
      count > 4 && isHalfCell(moved.front()) && isHalfCell(-moved.back())) {
    moved.front() = 90;
    moved.back() = -90;
    if (measureDistance(moved, {GridKind::Equiangular, count, 1}) <= kToleranceInSteps)
      latitudes = moved;
  }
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
  // Files round differently, but must agree where they mean none or half of a step.
  for (double usual : {0.0, step / 2})
    if (std::abs(firstLongitude - usual) < kToleranceInSteps * step)
      firstLongitude = usual;
  storedFirst = (int64_t(isWestward ? stepsEast : -stepsEast) % count + count) % count;
}

void checkGridSize(uint64_t rings, uint64_t columns) {
  if (rings > tables::kMaxRings || columns > tables::kMaxLongitudes + 1)
    throw Error(llvm::formatv("its grid of {0} x {1} is past the limit of {2} x {3}", rings,
                              columns, tables::kMaxRings, tables::kMaxLongitudes));
}

std::vector<double> listLatitudes(const tables::Grid &grid) {
  return toDegrees(tables::listLatitudes(grid));
}

std::vector<double> listLongitudes(const tables::Grid &grid) {
  return toDegrees(tables::listLongitudes(grid));
}

bool haveSameRings(const tables::Grid &a, const tables::Grid &b) {
  if (!a.isRectangular() || !b.isRectangular())
    return tables::coincide(a, b);
  return a.nlat == b.nlat && measureDistance(files::listLatitudes(a), b) <= kToleranceInSteps;
}

std::string nameGrid(tables::Grid grid) {
  constexpr size_t kMostShown = 8;
  grid.firstLongitude.reset();
  if (grid.lengths.size() <= kMostShown)
    return grid.spell();
  return llvm::formatv("<reduced_gauss, [{0}, {1}, ..., {2}]> of {3} rings", grid.lengths[0],
                       grid.lengths[1], grid.lengths.back(), grid.nlat);
}

} // namespace sphere::files
