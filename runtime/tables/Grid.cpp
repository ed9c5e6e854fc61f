#include "runtime/tables/Grid.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <numeric>

namespace sphere::tables {
namespace {

constexpr int64_t kShortestOctahedralRing = 20;

std::string spellDegrees(double degrees) {
  std::array<char, 400> text{};
  return {
      text.data(),
      std::to_chars(text.data(), text.data() + text.size(), degrees, std::chars_format::fixed).ptr};
}

std::string checkRange(int64_t number, int64_t least, int64_t most, const std::string &what) {
  if (number >= least && number <= most)
    return "";
  return "expects " + std::to_string(least) + " to " + std::to_string(most) + " " + what +
         ", but got " + std::to_string(number);
}

} // namespace

Grid Grid::ofResolution(GridKind kind, int64_t resolution) {
  // Far past the limit, which `findFault` reports, the extents would overflow.
  int64_t n = std::clamp(resolution, INT64_MIN / 8, INT64_MAX / 8);
  if (kind == GridKind::Octahedral)
    return {kind, 2 * n, kShortestOctahedralRing + 4 * (n - 1)};
  return {kind, 4 * n - 1, 4 * n};
}

Grid Grid::ofLengths(std::vector<int64_t> lengths) {
  return {GridKind::ReducedGauss, std::ssize(lengths),
          lengths.empty() ? 0 : std::ranges::max(lengths), std::nullopt, std::move(lengths)};
}

std::vector<int64_t> Grid::getShape() const {
  return isRectangular() ? std::vector{nlat, nlon} : std::vector{countPoints()};
}

int64_t Grid::countPoints() const {
  int64_t n = getResolution();
  if (isRectangular())
    return nlat * nlon;
  if (kind == GridKind::ReducedGauss)
    return std::reduce(lengths.begin(), lengths.end());
  return isHealpix() ? 12 * n * n : 4 * n * (n + 9);
}

int64_t Grid::getLength(int64_t ring) const {
  int64_t fromPole = std::min(ring, nlat - 1 - ring);
  if (isRectangular())
    return nlon;
  if (kind == GridKind::ReducedGauss)
    return lengths[ring];
  return isHealpix() ? std::min(4 * (fromPole + 1), nlon) : kShortestOctahedralRing + 4 * fromPole;
}

double Grid::getOffset(int64_t ring) const {
  if (!isHealpix())
    return getFirstLongitude() * double(nlon) / 360;
  int64_t intoBelt = std::min(ring, nlat - 1 - ring) + 1 - getResolution();
  return intoBelt < 0 || intoBelt % 2 == 0 ? 0.5 : 0;
}

Grid Grid::keepLatitudes() const {
  if (isHealpix())
    return {GridKind::Healpix, nlat, nlon};
  return {isRectangular() ? kind : GridKind::LegendreGauss, nlat, nlon};
}

std::string Grid::spell() const {
  std::string text = "<" + std::string(kGridKindNames[size_t(kind)]) + ", ";
  if (isRectangular())
    return text + std::to_string(nlat) + " x " + std::to_string(nlon) +
           (firstLongitude ? ", first_longitude " + spellDegrees(*firstLongitude) : "") + ">";
  if (kind != GridKind::ReducedGauss)
    return text + std::to_string(getResolution()) + ">";
  for (size_t ring = 0; ring < lengths.size(); ++ring)
    text += (ring == 0 ? "[" : ", ") + std::to_string(lengths[ring]);
  return text + "]>";
}

bool coincide(const Grid &a, const Grid &b) {
  if (a.keepLatitudes() != b.keepLatitudes() || a.getRank() != b.getRank() ||
      (a.isHealpix() && a.kind != b.kind) ||
      std::remainder(a.getFirstLongitude() - b.getFirstLongitude(), 360) != 0)
    return false;
  for (int64_t ring = 0; ring < a.nlat; ++ring)
    if (a.getLength(ring) != b.getLength(ring))
      return false;
  return true;
}

std::string findFault(const Grid &grid) {
  if (grid.firstLongitude && !grid.isRectangular())
    return "expects no first longitude on a ring grid, whose kind says where each ring starts";
  if (!(std::abs(grid.getFirstLongitude()) <= 360))
    return "expects a first longitude from -360 to 360 degrees";
  if (grid.isHealpix() || grid.kind == GridKind::Octahedral) {
    int64_t n = grid.getResolution();
    if (grid.kind == GridKind::HealpixNested && !std::has_single_bit(uint64_t(n)))
      return "expects a power of two in the nested order, but got " + std::to_string(n);
    return grid.isHealpix() ? checkRange(n, 1, kMaxRings / 4, "as the nside of a HEALPix grid")
                            : checkRange(n, 1, kMaxRings / 2, "rings in a hemisphere");
  }
  GridKind rule = grid.keepLatitudes().kind;
  int64_t fewest = rule == GridKind::LegendreGauss || rule == GridKind::CellCentred ? 1 : 2;
  std::string fault = checkRange(grid.nlat, fewest, kMaxRings, "rings on this kind of grid");
  for (int64_t ring = 0; fault.empty() && ring < grid.nlat; ++ring)
    fault = checkRange(grid.getLength(ring), 1, kMaxLongitudes, "longitudes");
  return fault;
}

} // namespace sphere::tables
