// Builds a graph from C++: a DISCO convolution followed by a tanh. It runs the graph on a field
// that is 0.5 everywhere. The filter only smooths, so the result is tanh(0.5).

#include <sphere/sphere.hpp>

#include <iostream>

int main() try {
  sphere::Grid fine{sphere::GridKind::Equiangular, 33, 64};
  sphere::Grid coarse{sphere::GridKind::LegendreGauss, 16, 32};
  sphere::Graph graph;
  sphere::Value x = graph.input("x", {1, fine.nlat, fine.nlon});
  sphere::Value w = graph.input("w", {1, 1, 4});
  sphere::Value filtered = graph.discoConv(
      x, w,
      {.from = fine, .to = coarse, .basis = {sphere::BasisKind::Harmonic, {2, 2}}, .cutoff = 0.3});
  sphere::Value y = graph.op("math.tanh", {filtered});
  graph.output("y", y);
  sphere::Program program = graph.compile();

  std::vector<float> field(fine.nlat * fine.nlon, 0.5F);
  std::vector<float> weights = {1, 0, 0, 0};
  std::vector<float> result(coarse.nlat * coarse.nlon);
  program.run(
      {sphere::View(field.data(), graph.shape(x)), sphere::View(weights.data(), graph.shape(w))},
      {sphere::View(result.data(), graph.shape(y))});
  std::cout << program.explain() << "tanh(0.5) = " << result.front() << "\n";
  return 0;
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
