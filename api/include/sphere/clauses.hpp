/// @file
/// The types that the methods of sphere::Graph take: values, grids, bases, and the clauses of the
/// ops. A clause is a named setting of an op, such as the cutoff of a DISCO convolution.
///
/// The build generates the enums and the structs of clauses from the definitions of the ops. In
/// those structs, a `std::optional` that you leave empty takes the op's default.

#pragma once

#include "sphere/program.hpp"

#include <array>
#include <optional>

namespace sphere {
inline namespace v1 {

#include "sphere/generated/enums.inc"

/// The points at which a field is sampled: rings from north to south, each with evenly spaced
/// longitudes that run east from 0.
struct Grid {
  /// Says at which latitudes the rings lie, and so which quadrature the grid has.
  GridKind kind;
  /// The number of rings.
  int64_t nlat;
  /// The number of points in each ring.
  int64_t nlon;

  /// Returns the latitude of each ring in radians, from north to south.
  [[nodiscard]] std::vector<double> latitudes() const { return list(SPHERE_GRID_LATITUDES); }
  /// Returns the longitude of each point of a ring in radians, from 0 eastward.
  [[nodiscard]] std::vector<double> longitudes() const { return list(SPHERE_GRID_LONGITUDES); }
  /// Returns the quadrature weight of each ring. The weights add up to 2.
  [[nodiscard]] std::vector<double> weights() const { return list(SPHERE_GRID_WEIGHTS); }
  /// Returns the degrees of the coefficients that Graph::sht() gives by default.
  [[nodiscard]] std::vector<double> degrees() const { return list(SPHERE_GRID_DEGREES); }
  /// Returns the orders of the coefficients that Graph::sht() gives by default.
  [[nodiscard]] std::vector<double> orders() const { return list(SPHERE_GRID_ORDERS); }

private:
  [[nodiscard]] std::vector<double> list(sphere_coordinate coordinate) const {
    std::string name = detail::spellCase(kind);
    size_t count = 0;
    detail::check(
        sphere_grid_coordinates(name.c_str(), nlat, nlon, coordinate, nullptr, 0, &count));
    std::vector<double> values(count);
    detail::check(sphere_grid_coordinates(name.c_str(), nlat, nlon, coordinate, values.data(),
                                          count, &count));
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
