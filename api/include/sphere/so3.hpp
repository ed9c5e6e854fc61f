/// @file
/// The layers of s2cnn for a sphere::Graph, and the kernel grids that they take. A kernel grid is
/// the list of points, or of rotations, at which a layer's kernel has its weights.
///
/// The defaults and the shapes of the parameters are those of s2cnn. All angles are in radians:
/// `beta` is the colatitude, `alpha` the longitude, and `gamma` the third angle of a rotation. In
/// every kernel grid `beta` varies slowest, and a range with only one value gives its lower end. A
/// count below 1 throws sphere::Error. The manual's reference page on SO(3) has the formulas.
///
/// A layer consists of several ops. If one of them throws, those before it stay in the graph,
/// unused.

#pragma once

#include "sphere/sphere.hpp"

#include <cmath>
#include <numbers>

namespace sphere {
inline namespace v1 {

/// The parameters of s2NearIdentityGrid().
struct S2NearIdentity {
  /// The colatitude of the outermost ring.
  double maxBeta = std::numbers::pi / 8;
  /// The number of evenly spaced points in each ring.
  int64_t nAlpha = 8;
  /// The number of rings. They lie at equal steps up to `maxBeta`, and the pole is not one of them.
  int64_t nBeta = 3;
};

/// The parameters of s2EquatorialGrid().
struct S2Equatorial {
  /// How far the rings reach to either side of the equator.
  double maxBeta = 0;
  /// The number of evenly spaced points in each ring.
  int64_t nAlpha = 32;
  /// The number of rings, from `π/2 - maxBeta` to `π/2 + maxBeta`.
  int64_t nBeta = 1;
};

/// The parameters of so3NearIdentityGrid().
struct So3NearIdentity {
  /// The largest value of `beta`.
  double maxBeta = std::numbers::pi / 8;
  /// `alpha + gamma` runs from `-maxGamma` to `maxGamma`. The default is that of s2cnn, although it
  /// puts most of the rotations far from the identity.
  double maxGamma = 2 * std::numbers::pi;
  /// The number of values of `alpha`, evenly spaced around the circle.
  int64_t nAlpha = 8;
  /// The number of values of `beta`. They lie at equal steps up to `maxBeta`, without 0.
  int64_t nBeta = 3;
  /// The number of values of `gamma`. The default is `nAlpha`.
  std::optional<int64_t> nGamma{};
};

/// The parameters of so3EquatorialGrid().
struct So3Equatorial {
  /// `beta` runs from `π/2 - maxBeta` to `π/2 + maxBeta`.
  double maxBeta = 0;
  /// `gamma` runs from `-maxGamma` to `maxGamma`.
  double maxGamma = std::numbers::pi / 8;
  /// The number of values of `alpha`, evenly spaced around the circle.
  int64_t nAlpha = 32;
  /// The number of values of `beta`.
  int64_t nBeta = 1;
  /// The number of values of `gamma`.
  int64_t nGamma = 2;
};

/// The learned parameters of a layer, in the shapes in which s2cnn stores them.
struct GroupWeights {
  /// The weights, of shape `[inputs, outputs, points]`, where `points` is the length of the kernel
  /// grid.
  Value kernel;
  /// The bias, of shape `[1, outputs, 1, 1, 1]`.
  Value bias;
};

namespace detail {

using Angles = std::vector<double>;

/// Returns `count` angles: `first`, `first + range / parts`, and so on.
inline Angles divide(double first, double range, int64_t parts, int64_t count) {
  if (count < 1)
    throw Error("a kernel grid needs at least one value of each angle, but got " +
                std::to_string(count));
  Angles angles;
  angles.reserve(count);
  for (int64_t i = 0; i < count; ++i)
    angles.push_back(i == 0 ? first : first + range * double(i) / double(parts));
  return angles;
}

inline Angles ring(int64_t count) { return divide(0, 2 * std::numbers::pi, count, count); }

inline Angles span(double middle, double reach, int64_t count) {
  return divide(middle - reach, 2 * reach, count - 1, count);
}

inline S2Points combine(const Angles &betas, const Angles &alphas) {
  S2Points points;
  for (double beta : betas)
    for (double alpha : alphas)
      points.push_back({beta, alpha});
  return points;
}

inline So3Points combine(const S2Points &directions, const Angles &gammas) {
  So3Points points;
  for (auto [beta, alpha] : directions)
    for (double gamma : gammas)
      points.push_back({beta, alpha, gamma});
  return points;
}

[[noreturn]] inline void failAt(std::source_location where, const std::string &message) {
  throw Error(std::string(where.file_name()) + ":" + std::to_string(where.line()) + ":" +
              std::to_string(where.column()) + ": error: " + message);
}

/// Checks the shapes of a layer's operands, and returns the bandwidth of `x`.
inline double checkLayer(const Graph &graph, Value x, GroupWeights weights, size_t angles,
                         std::source_location where) {
  Graph::Shape signal = graph.shape(x);
  Graph::Shape kernel = graph.shape(weights.kernel);
  if (signal.size() != 2 + angles)
    failAt(where, "the layer expects a signal with the axes [batch, inputs] and then " +
                      std::to_string(angles) + " angles, but got " + std::to_string(signal.size()) +
                      " axes");
  if (kernel.size() != 3 || kernel[0] != signal[1])
    failAt(where, "the layer expects a kernel [inputs, outputs, points] for " +
                      std::to_string(signal[1]) + " inputs");
  if (graph.shape(weights.bias) != Graph::Shape{1, kernel[1], 1, 1, 1})
    failAt(where, "the layer expects a bias [1, " + std::to_string(kernel[1]) + ", 1, 1, 1]");
  return double(signal.back()) / 2;
}

/// Divides the kernel by the square root of `inputs * points * growth`, as s2cnn does.
inline Value scaleKernel(Graph &graph, Value kernel, double growth, std::source_location where) {
  Graph::Shape shape = graph.shape(kernel);
  double scaling = 1 / std::sqrt(double(shape[0] * shape[2]) * growth);
  return graph.op("arith.mulf", {kernel, graph.fill(scaling, kernel, where)}, "", where);
}

inline Value synthesiseWithBias(Graph &graph, Value spectrum, Value bias,
                                std::source_location where) {
  Value y = graph.so3Ifft(spectrum, {.real = true}, where);
  Graph::Shape shape = graph.shape(y);
  Value spread = graph.broadcast(graph.reshape(bias, {shape[1]}, where), shape, {1}, where);
  return graph.op("arith.addf", {y, spread}, "", where);
}

} // namespace detail

/// Returns points in rings around the north pole, which make a small, local kernel.
inline S2Points s2NearIdentityGrid(const S2NearIdentity &grid = {}) {
  return detail::combine(
      detail::divide(grid.maxBeta / double(grid.nBeta), grid.maxBeta, grid.nBeta, grid.nBeta),
      detail::ring(grid.nAlpha));
}

/// Returns points in rings along the equator, which make a kernel that reaches around the sphere.
inline S2Points s2EquatorialGrid(const S2Equatorial &grid = {}) {
  return detail::combine(detail::span(std::numbers::pi / 2, grid.maxBeta, grid.nBeta),
                         detail::ring(grid.nAlpha));
}

/// Returns all the points at which a signal of this bandwidth is sampled on the sphere. There are
/// `2 * bandwidth` values of each angle.
inline S2Points s2SoftGrid(int64_t bandwidth) {
  int64_t count = 2 * bandwidth;
  return detail::combine(
      detail::divide(std::numbers::pi / double(2 * count), std::numbers::pi, count, count),
      detail::ring(count));
}

/// Returns rotations that tilt the north pole only a little: the points of s2NearIdentityGrid(),
/// each with several values of `gamma`.
inline So3Points so3NearIdentityGrid(const So3NearIdentity &grid = {}) {
  So3Points points =
      detail::combine(s2NearIdentityGrid({grid.maxBeta, grid.nAlpha, grid.nBeta}),
                      detail::span(0, grid.maxGamma, grid.nGamma.value_or(grid.nAlpha)));
  for (auto &[beta, alpha, gamma] : points)
    gamma -= alpha;
  return points;
}

/// Returns rotations that take the north pole to near the equator: the points of
/// s2EquatorialGrid(), each with several values of `gamma`.
inline So3Points so3EquatorialGrid(const So3Equatorial &grid = {}) {
  return detail::combine(s2EquatorialGrid({grid.maxBeta, grid.nAlpha, grid.nBeta}),
                         detail::span(0, grid.maxGamma, grid.nGamma));
}

/// Returns all the rotations at which a signal of this bandwidth is sampled on SO(3). There are
/// `2 * bandwidth` values of each angle.
inline So3Points so3SoftGrid(int64_t bandwidth) {
  return detail::combine(s2SoftGrid(bandwidth), detail::ring(2 * bandwidth));
}

/// Adds the layer `S2Convolution` of s2cnn, which correlates a signal on the sphere with a kernel,
/// and gives a signal on SO(3).
///
/// `x` has the shape `[batch, inputs, 2a, 2a]`, where `a` is its bandwidth. The result has the
/// shape `[batch, outputs, 2b, 2b, 2b]`, where `b` is `bandwidth` and at most `a`. `points` is the
/// kernel grid, such as one from s2NearIdentityGrid().
inline Value s2Convolution(Graph &graph, Value x, GroupWeights weights, int64_t bandwidth,
                           const S2Points &points,
                           std::source_location where = std::source_location::current()) {
  double given = detail::checkLayer(graph, x, weights, 2, where);
  Value spectrum = graph.s2Fft(x, {.bandwidth = bandwidth, .real = true}, where);
  double growth = std::pow(double(bandwidth * bandwidth) / given, 2);
  Value kernel = graph.s2Rft(detail::scaleKernel(graph, weights.kernel, growth, where), bandwidth,
                             points, where);
  return detail::synthesiseWithBias(graph, graph.s2Mm(spectrum, kernel, where), weights.bias,
                                    where);
}

/// Adds the layer `SO3Convolution` of s2cnn, which correlates a signal on SO(3) with a kernel.
///
/// `x` has the shape `[batch, inputs, 2a, 2a, 2a]`, where `a` is its bandwidth. The result has the
/// shape `[batch, outputs, 2b, 2b, 2b]`, where `b` is `bandwidth` and may be larger than `a`.
/// `points` is the kernel grid, such as one from so3NearIdentityGrid().
inline Value so3Convolution(Graph &graph, Value x, GroupWeights weights, int64_t bandwidth,
                            const So3Points &points,
                            std::source_location where = std::source_location::current()) {
  double given = detail::checkLayer(graph, x, weights, 3, where);
  Value spectrum = graph.so3Fft(x, {.bandwidth = bandwidth, .real = true}, where);
  double growth = std::pow(double(bandwidth) / given, 3);
  Value kernel = graph.so3Rft(detail::scaleKernel(graph, weights.kernel, growth, where), bandwidth,
                              points, where);
  return detail::synthesiseWithBias(graph, graph.so3Mm(spectrum, kernel, where), weights.bias,
                                    where);
}

/// Adds the layer `SO3Shortcut` of s2cnn, which is the skip path of a residual block. It lowers the
/// bandwidth of `x` to `bandwidth`, and mixes its channels.
///
/// It is so3Convolution() with the identity as its only point, so the kernel has the shape
/// `[inputs, outputs, 1]`. If neither the bandwidth nor the number of channels changes, pass no
/// `weights`; the result is then `x` itself.
inline Value so3Shortcut(Graph &graph, Value x, std::optional<GroupWeights> weights,
                         int64_t bandwidth,
                         std::source_location where = std::source_location::current()) {
  Graph::Shape shape = graph.shape(x);
  if (shape.size() != 5 || 2 * bandwidth > shape.back())
    detail::failAt(where, "a shortcut expects a signal [batch, inputs, 2b, 2b, 2b] with b of at "
                          "least its own bandwidth, " +
                              std::to_string(bandwidth));
  bool keepsBandwidth = 2 * bandwidth == shape.back();
  if (!weights) {
    if (!keepsBandwidth)
      detail::failAt(where, "a shortcut that lowers the bandwidth needs weights");
    return x;
  }
  if (keepsBandwidth && graph.shape(weights->kernel) == Graph::Shape{shape[1], shape[1], 1})
    detail::failAt(
        where,
        "a shortcut that keeps the bandwidth and the features has no weights; pass std::nullopt");
  return so3Convolution(graph, x, *weights, bandwidth, {{0, 0, 0}}, where);
}

} // namespace v1
} // namespace sphere
