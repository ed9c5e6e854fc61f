// The kernel grids and the layers of s2cnn, with its defaults and its parameters' shapes, which
// docs/reference/so3.md describes. A layer is several ops; if one throws, those before it stay in the graph,
// unused.

#pragma once

#include "sphere/sphere.hpp"

#include <cmath>
#include <numbers>

namespace sphere {
inline namespace v1 {

struct S2NearIdentity {
  double maxBeta = std::numbers::pi / 8;
  int64_t nAlpha = 8;
  int64_t nBeta = 3;
};

struct S2Equatorial {
  double maxBeta = 0;
  int64_t nAlpha = 32;
  int64_t nBeta = 1;
};

struct So3NearIdentity {
  double maxBeta = std::numbers::pi / 8;
  double maxGamma = 2 * std::numbers::pi;
  int64_t nAlpha = 8;
  int64_t nBeta = 3;
  /// By default, `nAlpha`.
  std::optional<int64_t> nGamma{};
};

struct So3Equatorial {
  double maxBeta = 0;
  double maxGamma = std::numbers::pi / 8;
  int64_t nAlpha = 32;
  int64_t nBeta = 1;
  int64_t nGamma = 2;
};

struct GroupWeights {
  /// [inputs, outputs, points]
  Value kernel;
  /// [1, outputs, 1, 1, 1]
  Value bias;
};

namespace detail {

using Angles = std::vector<double>;

/// `first`, `first + range / parts`, and so on.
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

/// Returns the bandwidth of `x`.
inline double checkLayer(const Graph &graph, Value x, GroupWeights weights, size_t angles,
                         std::source_location where) {
  Graph::Shape signal = graph.shape(x);
  Graph::Shape kernel = graph.shape(weights.kernel);
  if (signal.size() != 2 + angles)
    failAt(where, "the layer expects a signal [batch, inputs] and then " + std::to_string(angles) +
                      " angles, but got " + std::to_string(signal.size()) + " axes");
  if (kernel.size() != 3 || kernel[0] != signal[1])
    failAt(where, "the layer expects a kernel [inputs, outputs, points] for " +
                      std::to_string(signal[1]) + " inputs");
  if (graph.shape(weights.bias) != Graph::Shape{1, kernel[1], 1, 1, 1})
    failAt(where, "the layer expects a bias [1, " + std::to_string(kernel[1]) + ", 1, 1, 1]");
  return double(signal.back()) / 2;
}

/// Divided by the root of `growth` times the terms of each output.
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

inline S2Points s2NearIdentityGrid(const S2NearIdentity &grid = {}) {
  return detail::combine(
      detail::divide(grid.maxBeta / double(grid.nBeta), grid.maxBeta, grid.nBeta, grid.nBeta),
      detail::ring(grid.nAlpha));
}

inline S2Points s2EquatorialGrid(const S2Equatorial &grid = {}) {
  return detail::combine(detail::span(std::numbers::pi / 2, grid.maxBeta, grid.nBeta),
                         detail::ring(grid.nAlpha));
}

inline S2Points s2SoftGrid(int64_t bandwidth) {
  int64_t count = 2 * bandwidth;
  return detail::combine(
      detail::divide(std::numbers::pi / double(2 * count), std::numbers::pi, count, count),
      detail::ring(count));
}

inline So3Points so3NearIdentityGrid(const So3NearIdentity &grid = {}) {
  So3Points points =
      detail::combine(s2NearIdentityGrid({grid.maxBeta, grid.nAlpha, grid.nBeta}),
                      detail::span(0, grid.maxGamma, grid.nGamma.value_or(grid.nAlpha)));
  for (auto &[beta, alpha, gamma] : points)
    gamma -= alpha;
  return points;
}

inline So3Points so3EquatorialGrid(const So3Equatorial &grid = {}) {
  return detail::combine(s2EquatorialGrid({grid.maxBeta, grid.nAlpha, grid.nBeta}),
                         detail::span(0, grid.maxGamma, grid.nGamma));
}

inline So3Points so3SoftGrid(int64_t bandwidth) {
  return detail::combine(s2SoftGrid(bandwidth), detail::ring(2 * bandwidth));
}

/// Maps [batch, inputs, 2a, 2a] to [batch, outputs, 2b, 2b, 2b], for a `bandwidth` b of at most a.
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

/// Maps [batch, inputs, 2a, 2a, 2a] to [batch, outputs, 2b, 2b, 2b], for any `bandwidth` b.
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

/// The skip path of a residual block: a low-pass filter and a mix of features, by `weights` of one
/// point. If neither the bandwidth nor the number of features changes, it is `x` and has no
/// weights.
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
    detail::failAt(where, "a shortcut that keeps the bandwidth and the features has no weights");
  return so3Convolution(graph, x, *weights, bandwidth, {{0, 0, 0}}, where);
}

} // namespace v1
} // namespace sphere
