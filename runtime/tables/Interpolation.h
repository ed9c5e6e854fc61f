// The neighbours and fractions of bilinear resampling.

#pragma once

#include "runtime/tables/Grid.h"

namespace sphere::tables {

/// An output point lies at `fraction` of the way from input `low` to input `high`.
struct Neighbours {
  int64_t low;
  int64_t high;
  double fraction;
  /// The neighbour is a pole that the input lacks: the mean of that ring stands in for it.
  bool lowIsPole = false;
  bool highIsPole = false;

  /// 0 for the north pole, 1 for the south pole, and -1 for neither.
  [[nodiscard]] int64_t getPole() const { return lowIsPole ? 0 : int64_t(highIsPole) * 2 - 1; }
};

/// One entry for each ring of `to`.
std::vector<Neighbours> findRingNeighbours(const Grid &from, const Grid &to);

/// The neighbours on the ring `source` of `from`, for one point of `to`.
Neighbours findColumnNeighbours(const Grid &from, int64_t source, const Grid &to, int64_t ring,
                                int64_t column);

/// One entry for each longitude of `to`, if both grids are rectangular.
std::vector<Neighbours> findColumnNeighbours(const Grid &from, const Grid &to);

} // namespace sphere::tables
