#include "runtime/tables/Interpolation.h"

#include <algorithm>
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

std::vector<Neighbours> findColumnNeighbours(const Grid &from, const Grid &to) {
  std::vector<Neighbours> neighbours;
  for (int64_t u = 0; u < to.nlon; ++u) {
    int64_t low = u * from.nlon / to.nlon;
    neighbours.push_back(
        {low, (low + 1) % from.nlon, double(u * from.nlon % to.nlon) / double(to.nlon)});
  }
  return neighbours;
}

} // namespace sphere::tables
