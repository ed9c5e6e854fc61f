// Bilinear resampling from or onto a ring grid, as a sparse matrix. A point blends two neighbours
// on each of two rings, or beside a pole all the points of one. Entries of zero are left out, so
// between the two orders of HEALPix the matrix is a permutation.

#pragma once

#include "runtime/tables/Grid.h"
#include "runtime/tables/Interval.h"

namespace sphere::tables {

/// Kernels count the entries in 32 bits.
inline constexpr int64_t kMaxInterpolationEntries = INT32_MAX;

struct InterpolationTable {
  auto operator<=>(const InterpolationTable &) const = default;

  /// A run of columns that holds the entries of `wanted` rows. Both count in the whole matrix.
  [[nodiscard]] Interval findColumns(Interval wanted) const;
  /// An upper bound, which is found without visiting the points.
  [[nodiscard]] int64_t countEntries() const;

  // The table starts with the number of entries before each row, and then of all, in 32 bits. From
  // the next multiple of 16 bytes on, each entry takes the room of two values. The first is its
  // weight, and the second starts with its column in 32 bits.
  [[nodiscard]] int64_t getHeaderBytes() const { return (rows.size() + 4) / 4 * 16; }
  [[nodiscard]] int64_t getBytes(int64_t valueBytes) const {
    return getHeaderBytes() + 2 * valueBytes * countEntries();
  }
  template <typename T> void fill(T *table) const;

  Grid from, to;
  /// The rows are then the points of `from`, and the columns those of `to`.
  bool adjoint;
  /// The part of the matrix that the table holds.
  Interval rows, columns;
};

} // namespace sphere::tables
