/// @file
/// The types that the methods of sphere::Graph take: values, grids, bases, and the clauses of the
/// ops. A clause is a named setting of an op, such as the cutoff of a DISCO convolution.
///
/// The build generates the enums and the structs of clauses from the definitions of the ops. In
/// those structs, a `std::optional` that you leave empty takes the op's default.

#pragma once

#include "sphere/program.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <span>
#include <tuple>

namespace sphere {
inline namespace v1 {

#include "sphere/generated/enums.inc"

/// The points at which a field is sampled: rings from north to south, each with evenly spaced
/// longitudes that run east. Write a rectangular grid as `{kind, nlat, nlon}`. A ring grid, whose
/// rings differ in length, comes from one of the static functions.
struct Grid {
  /// Says at which latitudes the rings lie, and so which quadrature the grid has.
  GridKind kind;
  /// The number of rings.
  int64_t nlat;
  /// The number of points in each ring, or in the longest.
  int64_t nlon;
  /// For a rectangular grid, the longitude at which the rings start, in degrees east. The default
  /// is 0.
  std::optional<double> firstLongitude{};
  /// For the kind `ReducedGauss`, the length of each ring. The grid does not own these numbers.
  std::span<const int64_t> lengths{};

  /// Returns a HEALPix grid, in the order of its rings or in the nested one.
  static constexpr Grid healpix(int32_t nside, bool isNested = false) {
    return {isNested ? GridKind::HealpixNested : GridKind::Healpix, int64_t(4) * nside - 1,
            int64_t(4) * nside};
  }
  /// Returns ECMWF's grid O`n`.
  static constexpr Grid octahedral(int32_t n) {
    return {GridKind::Octahedral, int64_t(2) * n, int64_t(4) * n + 16};
  }
  /// Returns a reduced Gaussian grid, which refers to `lengths` as long as it is used.
  static constexpr Grid reducedGauss(std::span<const int64_t> lengths) {
    return {GridKind::ReducedGauss, std::ssize(lengths),
            lengths.empty() ? 0 : std::ranges::max(lengths), std::nullopt, lengths};
  }

  /// Returns the grid as a graph writes it, such as `<healpix, 64>`.
  [[nodiscard]] std::string spell() const {
    std::string size = std::to_string(nlat) + " x " + std::to_string(nlon);
    if (kind == GridKind::ReducedGauss) {
      size = "[";
      for (int64_t length : lengths)
        size += (size == "[" ? "" : ", ") + std::to_string(length);
      size += "]";
    } else if (kind >= GridKind::Healpix) {
      size = std::to_string(kind == GridKind::Octahedral ? nlat / 2 : nlon / 4);
    }
    if (std::array<char, 400> digits{}; firstLongitude)
      size.append(", first_longitude ")
          .append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(),
                                               *firstLongitude, std::chars_format::fixed)
                                     .ptr);
    return "<" + detail::spellCase(kind) + ", " + size + ">";
  }

  /// Lets `auto [kind, nlat, nlon] = grid` name the first three fields.
  template <size_t Field> [[nodiscard]] constexpr auto &get() {
    return std::get<Field>(std::tie(kind, nlat, nlon));
  }
  /// The same for a constant grid.
  template <size_t Field> [[nodiscard]] constexpr auto &get() const {
    return std::get<Field>(std::tie(kind, nlat, nlon));
  }

  /// Returns the latitude of each ring in radians, from north to south. On a ring grid, this and
  /// the next two lists have a value for each point.
  [[nodiscard]] std::vector<double> latitudes() const { return list(SPHERE_GRID_LATITUDES); }
  /// Returns the longitude of each point of a ring in radians, from the first eastward.
  [[nodiscard]] std::vector<double> longitudes() const { return list(SPHERE_GRID_LONGITUDES); }
  /// Returns the quadrature weight of each ring. The weights add up to 2.
  [[nodiscard]] std::vector<double> weights() const { return list(SPHERE_GRID_WEIGHTS); }
  /// Returns the degrees of the coefficients that Graph::sht() gives by default.
  [[nodiscard]] std::vector<double> degrees() const { return list(SPHERE_GRID_DEGREES); }
  /// Returns the orders of the coefficients that Graph::sht() gives by default.
  [[nodiscard]] std::vector<double> orders() const { return list(SPHERE_GRID_ORDERS); }

private:
  [[nodiscard]] std::vector<double> list(sphere_coordinate coordinate) const {
    std::string name = spell();
    size_t count = 0;
    detail::check(sphere_grid_list(name.c_str(), coordinate, nullptr, 0, &count));
    std::vector<double> values(count);
    detail::check(sphere_grid_list(name.c_str(), coordinate, values.data(), count, &count));
    return values;
  }
};

/// The fixed functions of which the filter of a DISCO convolution is a learned combination.
struct Basis {
  /// The family of the functions.
  BasisKind kind;
  /// One or two extents, which are the `kernel_shape` of torch-harmonics. Together with the kind
  /// they give `K`, the number of functions, as the op reference explains.
  std::vector<int64_t> shape;
};

/// A tensor in a graph: an input, a constant or the result of an op. It holds no data, is cheap to
/// copy, and has a meaning only in the graph that returned it. The operators `+`, `-`, `*` and `/`
/// combine it with another value or with a number.
struct Value {
  /// The number by which the C interface knows the value.
  sphere_value id;
  /// The graph that returned it, to which its operators add their ops.
  sphere_graph *graph = nullptr;
};

/// The points on the sphere at which a kernel of s2cnn has its weights. Each is `{beta, alpha}`:
/// the colatitude and the longitude, in radians.
using S2Points = std::vector<std::array<double, 2>>;

/// The rotations at which a kernel of s2cnn has its weights. Each is `{beta, alpha, gamma}`, in
/// radians, and stands for `Rz(alpha) Ry(beta) Rz(gamma)`.
using So3Points = std::vector<std::array<double, 3>>;

#include "sphere/generated/clauses.inc"

} // namespace v1
} // namespace sphere

/// @cond
template <> struct std::tuple_size<sphere::Grid> : std::integral_constant<size_t, 3> {};
template <size_t Field>
struct std::tuple_element<Field, sphere::Grid>
    : std::tuple_element<Field, std::tuple<sphere::GridKind, int64_t, int64_t>> {};
/// @endcond
