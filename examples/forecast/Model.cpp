#include "examples/forecast/Model.h"

#include "examples/forecast/Winds.h"

#include <cmath>
#include <functional>
#include <numeric>
#include <random>

namespace {

constexpr sphere::Grid kGrid{sphere::GridKind::Equiangular, Winds::kRings, Winds::kLongitudes};
constexpr int64_t kHidden = 12;
/// Four rings, in radians.
constexpr double kCutoff = 0.175;

sphere::Graph createGraph() {
  sphere::Graph graph;
  graph.mesh("polar = 1");
  return graph;
}

sphere::Value addField(sphere::Graph &graph, const std::string &name, int64_t channels) {
  sphere::Value field = graph.input(name, {kBatch, channels, kGrid.nlat, kGrid.nlon});
  graph.shardInput(name, "[{}, {}, {polar}, {}]");
  return field;
}

} // namespace

Model buildModel(unsigned seed) {
  Model model;
  sphere::Graph graph = createGraph();
  std::mt19937 random(seed);
  auto addWeight = [&](const std::string &name, const std::vector<int64_t> &shape) {
    int64_t count = std::reduce(shape.begin(), shape.end(), int64_t(1), std::multiplies());
    // Biases start at 0, and the rest as PyTorch draws them.
    double bound = shape.size() == 1 ? 0 : std::sqrt(double(shape[0]) / double(count));
    std::vector<float> values(count);
    for (float &value : values)
      value = float(bound * (double(random()) / 0x1p31 - 1));
    model.weights.push_back({name, shape, std::move(values)});
    return graph.input(name, shape);
  };

  sphere::Value x = addField(graph, "x", Winds::kFeatures);
  sphere::Value target = addField(graph, "target", 2);
  for (std::string layer : {"first", "second"}) {
    sphere::Value weight = addWeight(layer + ".weight", {kHidden, graph.shape(x)[1], 9});
    sphere::Disco disco{.from = kGrid,
                        .to = kGrid,
                        .basis = {sphere::BasisKind::Harmonic, {3, 3}},
                        .bias = addWeight(layer + ".bias", {kHidden}),
                        .cutoff = kCutoff};
    x = graph.op("math.tanh", {graph.discoConv(x, weight, disco)});
  }
  sphere::Value weight = addWeight("head.weight", {2, kHidden});
  sphere::Value forecast = graph.linear(x, weight, addWeight("head.bias", {2}), /*axis=*/1);
  graph.output("loss", graph.squaredError(forecast, target, kGrid));
  model.text = graph.print();
  return model;
}

std::string buildScore() {
  sphere::Graph graph = createGraph();
  sphere::Value forecast = addField(graph, "forecast", 2);
  graph.output("loss", graph.squaredError(forecast, addField(graph, "target", 2), kGrid));
  return graph.print();
}
