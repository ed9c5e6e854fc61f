// The coordinates of a grid and of its coefficients, as graphs and hosts see them.

#pragma once

#include "runtime/tables/Grid.h"

#include <optional>

namespace sphere::tables {

/// In radians, from north to south.
std::vector<double> listLatitudes(const Grid &grid);
/// In radians, from 0 eastward.
std::vector<double> listLongitudes(const Grid &grid);
/// The numbers from 0 up to `count`.
std::vector<double> listWavenumbers(int64_t count);

/// The numbers of degrees and orders that an analysis gives.
struct Truncation {
  /// What is not given follows from what the grid resolves.
  explicit Truncation(const Grid &grid, std::optional<int64_t> lmax = {},
                      std::optional<int64_t> mmax = {}, bool isExact = false);

  int64_t degrees, orders;
};

} // namespace sphere::tables
