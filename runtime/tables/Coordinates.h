// The coordinates of a grid and of its coefficients, as graphs and hosts see them.

#pragma once

#include "runtime/tables/Grid.h"

#include <optional>

namespace sphere::tables {

// On a rectangular grid, these have a value for each ring or each longitude. On a ring grid, they
// have one for each point.

/// In radians.
std::vector<double> listLatitudes(const Grid &grid);
/// In radians.
std::vector<double> listLongitudes(const Grid &grid);
/// They add up to 2.
std::vector<double> listWeights(const Grid &grid);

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
