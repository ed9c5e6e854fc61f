#include "runtime/tables/Coordinates.h"

#include "runtime/tables/ExactWeights.h"
#include "runtime/tables/Points.h"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace sphere::tables {

/// Evaluates `get` at each point of a ring grid, or else along `axis` of a field.
template <typename Get>
static std::vector<double> tabulateAlong(const Grid &grid, size_t axis, const Get &get) {
  Points points(grid);
  std::vector<double> values(grid.getShape()[grid.isRectangular() ? axis : 0]);
  int64_t step = grid.isRectangular() && axis == 0 ? grid.nlon : 1;
  for (int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = get(points.locate(i * step));
  return values;
}

std::vector<double> listLatitudes(const Grid &grid) {
  return tabulateAlong(grid, 0, [rings = getRings(grid)](Points::Place place) {
    return std::numbers::pi / 2 - rings->colatitudes[place.ring];
  });
}

std::vector<double> listLongitudes(const Grid &grid) {
  return tabulateAlong(grid, 1, [&](Points::Place place) {
    return 2 * std::numbers::pi * (double(place.column) + grid.getOffset(place.ring)) /
           double(grid.getLength(place.ring));
  });
}

std::vector<double> listWeights(const Grid &grid) {
  return tabulateAlong(grid, 0, [&, rings = getRings(grid)](Points::Place place) {
    return rings->weights[place.ring] /
           double(grid.isRectangular() ? 1 : grid.getLength(place.ring));
  });
}

std::vector<double> listWavenumbers(int64_t count) {
  std::vector<double> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Truncation::Truncation(const Grid &grid, std::optional<int64_t> lmax, std::optional<int64_t> mmax,
                       bool isExact)
    : degrees(lmax.value_or(countResolvedDegrees(grid, isExact))),
      orders(mmax.value_or(std::min(degrees, grid.countOrders()))) {
  if (!lmax && !mmax)
    degrees = orders;
}

} // namespace sphere::tables
