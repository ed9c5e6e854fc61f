#include "runtime/tables/InterpolationTable.h"

#include "runtime/tables/Interpolation.h"
#include "runtime/tables/Points.h"

#include <cstring>
#include <numeric>

namespace sphere::tables {
namespace {

/// Calls `visit` with the target, the source and the weight of each entry for `targets`.
template <typename Visit>
void forEachEntry(const Grid &from, const Grid &to, Interval targets, Visit visit) {
  std::vector<Neighbours> rings = findRingNeighbours(from, to);
  Points sources(from);
  Points places(to);
  for (int64_t target = targets.begin; target < targets.end; ++target) {
    Points::Place place = places.locate(target);
    auto addRing = [&](int64_t ring, bool isPole, double weight) {
      auto add = [&](int64_t column, double share) {
        if (weight * share != 0)
          visit(target, sources.find({ring, column}), weight * share);
      };
      if (isPole) {
        for (int64_t column = 0; column < from.getLength(ring); ++column)
          add(column, 1 / double(from.getLength(ring)));
        return;
      }
      Neighbours columns = findColumnNeighbours(from, ring, to, place.ring, place.column);
      add(columns.low, 1 - columns.fraction);
      add(columns.high, columns.fraction);
    };
    const Neighbours &near = rings[place.ring];
    addRing(near.low, near.lowIsPole, 1 - near.fraction);
    addRing(near.high, near.highIsPole, near.fraction);
  }
}

} // namespace

Interval InterpolationTable::findColumns(Interval wanted) const {
  std::vector<Neighbours> near = findRingNeighbours(from, to);
  Interval rings = Points(adjoint ? from : to).findRings(wanted);
  if (rings.empty())
    return {};
  if (!adjoint)
    return Points(from).findPoints({near[rings.begin].low, near[rings.end - 1].high + 1});
  return Points(to).findPoints(
      {std::ranges::lower_bound(near, rings.begin, {}, &Neighbours::high) - near.begin(),
       std::ranges::lower_bound(near, rings.end, {}, &Neighbours::low) - near.begin()});
}

int64_t InterpolationTable::countEntries() const {
  Interval targets = adjoint ? columns : rows;
  if (from.isHealpix() && from.keepLatitudes() == to.keepLatitudes())
    return targets.size();
  std::vector<Neighbours> near = findRingNeighbours(from, to);
  Interval rings = Points(to).findRings(targets);
  int64_t count = 4 * targets.size();
  for (int64_t ring = rings.begin; ring < rings.end; ++ring)
    if (near[ring].getPole() >= 0)
      count += to.getLength(ring) * from.getLength(near[ring].low);
  return count;
}

template <typename T> void InterpolationTable::fill(T *table) const {
  auto forEachHeld = [&](auto visit) {
    forEachEntry(from, to, adjoint ? columns : rows,
                 [&](int64_t row, int64_t column, double weight) {
                   if (adjoint)
                     std::swap(row, column);
                   if (rows.contains(row))
                     visit(row - rows.begin, int32_t(column - columns.begin), weight);
                 });
  };
  std::vector<int32_t> starts(rows.size() + 1);
  forEachHeld([&](int64_t row, int32_t, double) { ++starts[row + 1]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::memcpy(table, starts.data(), starts.size() * sizeof(int32_t));
  int64_t headerValues = getHeaderBytes() / int64_t(sizeof(T));
  T *entries = table + headerValues;
  forEachHeld([&](int64_t row, int32_t column, double weight) {
    T *entry = entries + 2 * int64_t(starts[row]++);
    entry[0] = T(weight);
    std::memcpy(entry + 1, &column, sizeof column);
  });
}

template void InterpolationTable::fill(float *) const;
template void InterpolationTable::fill(double *) const;

} // namespace sphere::tables
