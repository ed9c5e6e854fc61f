// Quadrature on H evenly spaced rings is exact only up to about degree H / 2, although the rings
// resolve twice that. Continued over the poles, each order of a field is an even or an odd
// trigonometric polynomial in θ. Interpolating that to twice as many rings, weighing those and
// taking the adjoint back gives a matrix to use in place of the weights, which is exact for all
// they resolve.

#pragma once

#include "runtime/tables/Grid.h"

namespace sphere::tables {

struct ExactWeights {
  auto operator<=>(const ExactWeights &) const = default;

  /// [even and odd, ring, ring].
  [[nodiscard]] std::vector<int64_t> getShape() const { return {2, grid.nlat, grid.nlat}; }
  template <typename T> void fill(T *table) const;

  /// Equiangular or cell-centred.
  Grid grid;
};

/// The number of degrees that an analysis on `grid` gets right.
int64_t countResolvedDegrees(const Grid &grid, bool isExact);

} // namespace sphere::tables
