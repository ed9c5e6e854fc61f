// Recognises a global grid from its coordinates, in degrees. Each may be off by a twentieth of a
// step: rounding moves them less, and the kinds of grid differ by more. Failures throw Error.

#pragma once

#include "runtime/tables/Grid.h"

namespace sphere::files {

inline constexpr double kToleranceInSteps = 0.05;

struct RingOrder {
  explicit RingOrder(std::vector<double> latitudes);

  /// Also the other way round.
  [[nodiscard]] int64_t getStored(int64_t ring) const {
    return isFromSouth ? count - 1 - ring : ring;
  }

  tables::GridKind kind{};
  int64_t count;
  bool isFromSouth = false;
};

struct ColumnOrder {
  explicit ColumnOrder(const std::vector<double> &longitudes);

  [[nodiscard]] int64_t getStored(int64_t column) const {
    return (storedFirst + (isWestward ? count - column : column)) % count;
  }

  /// Without a repeated last column.
  int64_t count;
  /// The first column at or east of longitude 0.
  double firstLongitude = 0;
  int64_t storedFirst = 0;
  bool isWestward = false;
};

/// Of a ring grid, from the place of each of its points.
struct PointOrder {
  PointOrder(const std::vector<double> &latitudes, const std::vector<double> &longitudes);

  tables::Grid grid{};
  /// Where each point of the grid is stored.
  std::vector<int64_t> stored;
};

/// Refuses a grid past the limits, before its coordinates are read.
void checkGridSize(uint64_t rings, uint64_t columns);

// As `tables` lists them, but in degrees.
std::vector<double> listLatitudes(const tables::Grid &grid);
std::vector<double> listLongitudes(const tables::Grid &grid);

/// With few rings, several kinds coincide.
bool haveSameRings(const tables::Grid &a, const tables::Grid &b);
/// Without its first longitude, and with only the ends of a long list of lengths.
std::string nameGrid(tables::Grid grid);

} // namespace sphere::files
