// What the methods of sphere::Graph take: grids, bases and the clauses of the ops. The build
// generates the enums and the structs of clauses from the definitions of the ops.

#pragma once

#include "sphere/program.hpp"

#include <array>
#include <optional>

namespace sphere {
inline namespace v1 {

#include "sphere/generated/enums.inc"

struct Grid {
  GridKind kind;
  int64_t nlat;
  int64_t nlon;
};

struct Basis {
  BasisKind kind;
  /// One or two extents.
  std::vector<int64_t> shape;
};

/// A tensor of the graph that returned it.
struct Value {
  sphere_value id;
};

/// Each is {beta, alpha}.
using S2Points = std::vector<std::array<double, 2>>;
/// Each is {beta, alpha, gamma}.
using So3Points = std::vector<std::array<double, 3>>;

#include "sphere/generated/clauses.inc"

} // namespace v1
} // namespace sphere
