#include "runtime/tables/Interpolation.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sphere::tables {

std::vector<Neighbours> findRingNeighbours(const Grid &from, const Grid &to) {
  using std::numbers::pi;
  std::vector<double> nodes = getRings(from)->colatitudes;
  auto targets = getRings(to);
  bool reachesBeyond =
      targets->colatitudes.front() < nodes.front() || targets->colatitudes.back() > nodes.back();
  int64_t addedNorth = reachesBeyond && nodes.front() > 0 ? 1 : 0;
  if (addedNorth)
    nodes.insert(nodes.begin(), 0);
  if (reachesBeyond && nodes.back() < pi)
    nodes.push_back(pi);
  if (nodes.size() == 1)
    return std::vector<Neighbours>(to.nlat, {0, 0, 0});

  std::vector<Neighbours> neighbours;
  for (double theta : targets->colatitudes) {
    int64_t node = std::upper_bound(nodes.begin(), nodes.end() - 1, theta) - nodes.begin() - 1;
    int64_t ring = node - addedNorth;
    neighbours.push_back({std::max<int64_t>(ring, 0), std::min(ring + 1, from.nlat - 1),
                          (theta - nodes[node]) / (nodes[node + 1] - nodes[node]), ring < 0,
                          ring + 1 == from.nlat});
  }
  return neighbours;
}

Neighbours findColumnNeighbours(const Grid &from, int64_t source, const Grid &to, int64_t ring,
                                int64_t column) {
  // A first longitude is rounded, but a point that lies on another must not read its neighbour.
  constexpr double kCoincident = 1e-9;
  int64_t sources = from.getLength(source);
  int64_t targets = to.getLength(ring);
  double shift = to.getOffset(ring) * double(sources) / double(targets) - from.getOffset(source);
  double past = double(column * sources % targets) / double(targets) +
                (std::abs(shift) < kCoincident ? 0 : shift);
  double steps = std::floor(past + kCoincident);
  int64_t low = ((column * sources / targets + int64_t(steps)) % sources + sources) % sources;
  return {low, (low + 1) % sources, past - steps < kCoincident ? 0 : past - steps};
}

std::vector<Neighbours> findColumnNeighbours(const Grid &from, const Grid &to) {
  std::vector<Neighbours> neighbours;
  neighbours.reserve(to.nlon);
  for (int64_t column = 0; column < to.nlon; ++column)
    neighbours.push_back(findColumnNeighbours(from, 0, to, 0, column));
  return neighbours;
}

} // namespace sphere::tables
