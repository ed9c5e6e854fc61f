// Grids and their quadrature rules. A grid is a list of rings, each with a latitude, a length and a
// first longitude. If the rings are all alike, it is rectangular, and otherwise a ring grid.

#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sphere::tables {

enum class GridKind : uint8_t {
  Equiangular,
  LegendreGauss,
  Lobatto,
  Trapezoidal,
  CellCentred,
  NorthPole,
  Healpix,
  HealpixNested,
  Octahedral,
  ReducedGauss,
};

/// The spelling of each kind in the IR, in the order of the enumerators.
inline constexpr std::array<std::string_view, 10> kGridKindNames = {
    "equiangular",  "legendre_gauss",         "lobatto", "equiangular_trapezoidal",
    "cell_centred", "equiangular_north_pole", "healpix", "healpix_nested",
    "octahedral",   "reduced_gauss"};

inline constexpr int64_t kMaxRings = 16384;
inline constexpr int64_t kMaxLongitudes = 65536;

struct Grid {
  /// A HEALPix or an octahedral grid, from the number in its name.
  static Grid ofResolution(GridKind kind, int64_t resolution);
  static Grid ofLengths(std::vector<int64_t> lengths);

  auto operator<=>(const Grid &) const = default;

  [[nodiscard]] bool isRectangular() const { return kind < GridKind::Healpix; }
  [[nodiscard]] bool isHealpix() const {
    return kind == GridKind::Healpix || kind == GridKind::HealpixNested;
  }
  [[nodiscard]] int64_t getResolution() const { return isHealpix() ? nlon / 4 : nlat / 2; }

  /// The last axes of a field: its rings and its longitudes, or on a ring grid all its points.
  [[nodiscard]] std::vector<int64_t> getShape() const;
  [[nodiscard]] int64_t getRank() const { return isRectangular() ? 2 : 1; }
  [[nodiscard]] int64_t countPoints() const;
  [[nodiscard]] int64_t getLength(int64_t ring) const;
  /// The longitude of the first point of a ring, in steps of that ring.
  [[nodiscard]] double getOffset(int64_t ring) const;
  [[nodiscard]] double getFirstLongitude() const { return firstLongitude.value_or(0); }

  /// The orders that a transform keeps. On a ring grid, those that a ring cannot hold alias.
  [[nodiscard]] int64_t countOrders() const {
    return isRectangular() ? nlon / 2 + 1 : kMaxLongitudes;
  }
  /// For how many terms of a synthesis an order stands. It is also its own mirror image, or not.
  [[nodiscard]] int64_t countImages(int64_t order) const {
    return order == 0 || (isRectangular() && 2 * order == nlon) ? 1 : 2;
  }

  /// A grid with the same latitudes and quadrature, and no more than it takes to say those.
  [[nodiscard]] Grid keepLatitudes() const;
  /// As a graph writes it.
  [[nodiscard]] std::string spell() const;

  GridKind kind;
  int64_t nlat;
  /// The length of the longest ring.
  int64_t nlon;
  /// In degrees east, for a rectangular grid. If it is not stated, files may say what it is.
  std::optional<double> firstLongitude{};
  /// Of each ring, for the kind `ReducedGauss` alone.
  std::vector<int64_t> lengths{};
};

/// Whether two grids have the same points in the same order, however they are written.
bool coincide(const Grid &a, const Grid &b);

/// Says why `grid` is no valid grid, or gives an empty text.
std::string findFault(const Grid &grid);

/// Colatitudes from north to south, and weights that integrate over cos(colatitude) and sum to 2.
struct Rings {
  std::vector<double> colatitudes;
  std::vector<double> weights;
};

/// Recently used grids are remembered, since every pass asks for the same few.
std::shared_ptr<const Rings> getRings(const Grid &grid);

/// Longitudes from 0 eastward, rounded as torch-harmonics rounds them.
std::vector<double> getLongitudes(int64_t nlon);

} // namespace sphere::tables
