// What the methods of sphere::Graph take: grids, bases and the clauses of the ops.

#pragma once

#include "sphere/program.hpp"

#include <array>
#include <optional>

namespace sphere {
inline namespace v1 {

enum class GridKind : uint8_t {
  Equiangular,
  LegendreGauss,
  Lobatto,
  EquiangularTrapezoidal,
  CellCentred,
  EquiangularNorthPole
};
enum class BasisKind : uint8_t { PiecewiseLinear, Harmonic, Morlet, Zernike, FourierBessel };
enum class Norm : uint8_t { None, Nodal, Mean, Support, Modal, Geometric };
enum class Rules : uint8_t { V09, V08 };
enum class Algorithm : uint8_t { Direct, Fourier };
enum class Mix : uint8_t { Before, After };
enum class Schedule : uint8_t { Halo, ReduceScatter };
enum class PadMode : uint8_t { Constant, Reflect, Replicate, Circular, Geodesic };
enum class ResampleMode : uint8_t { Bilinear, BilinearSpherical, ShortestArc };
enum class Reduction : uint8_t { Sum, Mean, Product, Max, Min };
enum class HarmonicNorm : uint8_t { Ortho, FourPi, Schmidt };
enum class Functions : uint8_t { Table, Recurrence };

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

/// What is left empty takes the op's default.
struct Disco {
  Grid from;
  Grid to;
  Basis basis;
  std::optional<Value> bias{};
  std::optional<Norm> norm{};
  std::optional<double> cutoff{};
  int64_t groups = 1;
  std::optional<Rules> rules{};
  std::optional<Algorithm> algorithm{};
  std::optional<Mix> mix{};
  std::optional<Schedule> schedule{};
};

struct Pad {
  /// Pairs, from the last axis.
  std::vector<int64_t> amounts;
  PadMode mode = PadMode::Constant;
  std::optional<double> value{};
  /// North and south, for the geodesic mode.
  std::optional<std::array<bool, 2>> poleRows{};
  std::optional<std::vector<int64_t>> vectorChannels{};
};

struct Conv {
  std::optional<Value> bias{};
  std::optional<std::vector<int64_t>> stride{};
  std::optional<std::vector<int64_t>> dilation{};
  int64_t groups = 1;
};

struct KfacFactor {
  int64_t axis = 1;
  std::optional<std::vector<int64_t>> kernel{};
  std::optional<std::vector<int64_t>> stride{};
  std::optional<std::vector<int64_t>> dilation{};
  int64_t groups = 1;
  bool bias = false;
  bool errors = false;
  std::optional<Value> positionWeights{};
};

/// What `sht` and `isht` must agree on to undo each other.
struct Harmonics {
  Grid grid;
  bool vector = false;
  std::optional<HarmonicNorm> norm{};
  bool noPhase = false;
  std::optional<Rules> rules{};
  std::optional<Functions> functions{};
};

struct Analysis {
  std::optional<int64_t> lmax{};
  std::optional<int64_t> mmax{};
  bool exact = false;
};

/// For the transforms of docs/so3.md.
struct GroupFft {
  /// Of the result.
  std::optional<int64_t> bandwidth{};
  bool real = false;
  bool forGrad = false;
  std::optional<Functions> functions{};
};

/// Each is {beta, alpha}.
using S2Points = std::vector<std::array<double, 2>>;
/// Each is {beta, alpha, gamma}.
using So3Points = std::vector<std::array<double, 3>>;

} // namespace v1
} // namespace sphere
