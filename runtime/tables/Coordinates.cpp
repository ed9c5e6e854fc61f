#include "runtime/tables/Coordinates.h"

#include "runtime/tables/ExactWeights.h"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace sphere::tables {

std::vector<double> listLatitudes(const Grid &grid) {
  std::vector<double> angles = getRings(grid)->colatitudes;
  for (double &angle : angles)
    angle = std::numbers::pi / 2 - angle;
  return angles;
}

std::vector<double> listLongitudes(const Grid &grid) {
  std::vector<double> angles = listWavenumbers(grid.nlon);
  for (double &angle : angles)
    angle = 2 * std::numbers::pi * angle / double(grid.nlon);
  return angles;
}

std::vector<double> listWavenumbers(int64_t count) {
  std::vector<double> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Truncation::Truncation(const Grid &grid, std::optional<int64_t> lmax, std::optional<int64_t> mmax,
                       bool isExact)
    : degrees(lmax.value_or(countResolvedDegrees(grid, isExact))),
      orders(mmax.value_or(std::min(degrees, grid.nlon / 2 + 1))) {
  if (!lmax && !mmax)
    degrees = orders;
}

} // namespace sphere::tables
