// Latitude-longitude grids and their quadrature rules.

#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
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
};

/// The spelling of each kind in the IR, in the order of the enumerators.
inline constexpr std::array<std::string_view, 6> kGridKindNames = {
    "equiangular",  "legendre_gauss",        "lobatto", "equiangular_trapezoidal",
    "cell_centred", "equiangular_north_pole"};

inline constexpr int64_t kMaxRings = 16384;
inline constexpr int64_t kMaxLongitudes = 65536;

struct Grid {
  GridKind kind;
  int64_t nlat;
  int64_t nlon;
  auto operator<=>(const Grid &) const = default;
};

/// Colatitudes from north to south, and weights that integrate over cos(colatitude) and sum to 2.
struct Rings {
  std::vector<double> colatitudes;
  std::vector<double> weights;
};

/// The fewest rings on which `kind` is defined.
int64_t getMinimumRings(GridKind kind);

/// Recently used grids are remembered, since every pass asks for the same few.
std::shared_ptr<const Rings> getRings(const Grid &grid);

/// Longitudes from 0 eastward, rounded as torch-harmonics rounds them.
std::vector<double> getLongitudes(int64_t nlon);

} // namespace sphere::tables
