#include "runtime/tables/Points.h"

namespace sphere::tables {
namespace {

constexpr int64_t kFacesInRow = 4;
constexpr int64_t kRowsOfFaces = 3;
constexpr std::array<uint64_t, 5> kAlternatingBits = {0x55555555, 0x33333333, 0x0F0F0F0F,
                                                      0x00FF00FF, 0x0000FFFF};

int64_t takeEvenBits(uint64_t bits) {
  bits &= kAlternatingBits[0];
  for (size_t round = 1; round < kAlternatingBits.size(); ++round)
    bits = (bits | bits >> (1 << (round - 1))) & kAlternatingBits[round];
  return int64_t(bits);
}

int64_t spreadToEvenBits(uint64_t bits) {
  for (size_t round = kAlternatingBits.size() - 1; round-- > 0;)
    bits = (bits | bits << (1 << round)) & kAlternatingBits[round];
  return int64_t(bits);
}

/// The longitude of the middle of a face, in eighths of a turn.
int64_t getMiddle(int64_t row, int64_t place) { return 2 * place + 1 - row % 2; }

} // namespace

Points::Points(Grid ownGrid) : grid(std::move(ownGrid)), starts(grid.nlat + 1) {
  for (int64_t ring = 0; ring < grid.nlat; ++ring)
    starts[ring + 1] = starts[ring] + grid.getLength(ring);
}

// In a face, x runs from its southern corner to the north-east, and y to the north-west. So x + y
// counts rings, and x − y counts half steps along a ring.

Points::Place Points::locate(int64_t point) const {
  if (!isNested()) {
    int64_t ring = std::ranges::upper_bound(starts, point) - starts.begin() - 1;
    return {ring, point - starts[ring]};
  }
  int64_t n = grid.getResolution();
  int64_t face = point / (n * n);
  int64_t x = takeEvenBits(point % (n * n));
  int64_t y = takeEvenBits(point % (n * n) / 2);
  int64_t ring = (face / kFacesInRow + 2) * n - 2 - (x + y);
  int64_t length = grid.getLength(ring);
  int64_t halfSteps = getMiddle(face / kFacesInRow, face % kFacesInRow) * (length / 4) + x - y;
  return {ring, (halfSteps + 2 * length) / 2 % length};
}

int64_t Points::find(Place place) const {
  if (!isNested())
    return starts[place.ring] + place.column;
  int64_t n = grid.getResolution();
  int64_t quarter = grid.getLength(place.ring) / 4;
  int64_t halfSteps = 2 * place.column + int64_t(2 * grid.getOffset(place.ring));
  for (int64_t row = 0;; ++row) {
    int64_t sum = (row + 2) * n - 2 - place.ring;
    int64_t nearest = (halfSteps + row % 2 * quarter) / (2 * quarter);
    int64_t difference = halfSteps - getMiddle(row, nearest) * quarter;
    if (std::abs(difference) <= std::min(sum, 2 * n - 2 - sum) || row + 1 == kRowsOfFaces)
      return (row * kFacesInRow + nearest % kFacesInRow) * n * n +
             spreadToEvenBits((sum + difference) / 2) +
             2 * spreadToEvenBits((sum - difference) / 2);
  }
}

Interval Points::findRings(Interval points) const {
  if (points.empty())
    return {};
  if (!isNested())
    return {locate(points.begin).ring, locate(points.end - 1).ring + 1};
  int64_t n = grid.getResolution();
  int64_t rowPoints = kFacesInRow * n * n;
  return {points.begin / rowPoints * n, ((points.end - 1) / rowPoints + 2) * n - 1};
}

Interval Points::findPoints(Interval rings) const {
  if (rings.empty())
    return {};
  if (!isNested())
    return {starts[rings.begin], starts[rings.end]};
  int64_t n = grid.getResolution();
  int64_t rowPoints = kFacesInRow * n * n;
  return {std::max<int64_t>((rings.begin + 1) / n - 1, 0) * rowPoints,
          std::min((rings.end - 1) / n + 1, kRowsOfFaces) * rowPoints};
}

} // namespace sphere::tables
