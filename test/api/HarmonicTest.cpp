// The builder's harmonic ops, and its kernel grids and layers against cases stored by s2cnn.

#include "../Reference.h"
#include "Refusals.h"

#include <sphere/so3.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>

using namespace sphere;

namespace {

using Numbers = std::vector<double>;
constexpr double kPi = std::numbers::pi;

template <typename Points> Numbers flatten(const Points &points) {
  Numbers angles;
  for (const auto &point : points)
    angles.insert(angles.end(), point.begin(), point.end());
  return angles;
}

void expectClose(const Numbers &got, const Numbers &expected, double tolerance) {
  ASSERT_EQ(got.size(), expected.size());
  double largest = std::max(std::ranges::max(expected), -std::ranges::min(expected));
  for (size_t i = 0; i < got.size(); ++i)
    ASSERT_NEAR(got[i], expected[i], tolerance * largest) << "at " << i;
}

TEST(Harmonic, TakesRingGridsAndAFirstLongitude) {
  constexpr std::array<int64_t, 2> kLengths = {1, 2};
  Grid reduced = Grid::reducedGauss(kLengths);
  expectClose(reduced.longitudes(), {0, 0, kPi}, 1e-15);
  expectClose(reduced.weights(), {1, 0.5, 0.5}, 1e-15);
  EXPECT_EQ(Grid::healpix(2, true).spell(), "<healpix_nested, 2>");
  EXPECT_EQ(Grid::octahedral(96).latitudes().size(), 40320);
  EXPECT_THROW((void)Grid::healpix(3, true).weights(), Error);

  constexpr Grid kTurned{GridKind::CellCentred, 2, 2, 90};
  expectClose(kTurned.longitudes(), {kPi / 2, 3 * kPi / 2}, 1e-15);
  auto [kind, nlat, nlon] = kTurned;
  EXPECT_EQ((Grid{kind, nlat, nlon}.spell()), "<cell_centred, 2 x 2>");
}

TEST(Harmonic, ListsTheCoordinatesOfAGrid) {
  constexpr Grid kGrid{GridKind::Equiangular, 3, 4};
  expectClose(kGrid.latitudes(), {kPi / 2, 0, -kPi / 2}, 1e-15);
  expectClose(kGrid.longitudes(), {0, kPi / 2, kPi, 3 * kPi / 2}, 1e-15);
  expectClose(kGrid.weights(), {1.0 / 3, 4.0 / 3, 1.0 / 3}, 1e-15);
  EXPECT_EQ(kGrid.degrees(), (Numbers{0, 1}));
  EXPECT_EQ(kGrid.orders(), (Numbers{0, 1}));
  EXPECT_THROW((void)(Grid{GridKind::Lobatto, 1, 4}.weights()), Error);

  Numbers tooFew = {7, 7};
  size_t count = 7;
  sphere_error *error =
      sphere_grid_coordinates("lobatto", 3, 4, SPHERE_GRID_WEIGHTS, tooFew.data(), 2, &count);
  ASSERT_NE(error, nullptr);
  EXPECT_CONTAINS(sphere_error_message(error), "there are 3 values, but room for only 2");
  sphere_error_destroy(error);
  EXPECT_EQ(tooFew, (Numbers{7, 7}));
  EXPECT_EQ(count, 7U);
}

TEST(Harmonic, BuildsTheCoordinatesAndTheDerivatives) {
  constexpr Grid kGrid{GridKind::LegendreGauss, 6, 12};
  Graph graph;
  for (Value rings : {graph.latitudes(kGrid), graph.weights(kGrid), graph.degrees(kGrid)})
    EXPECT_EQ(graph.shape(rings), Graph::Shape{6});
  EXPECT_EQ(graph.shape(graph.longitudes(kGrid)), Graph::Shape{12});
  EXPECT_EQ(graph.shape(graph.orders(kGrid, {.mmax = 3})), Graph::Shape{3});
  Value c = graph.vorticityDivergence(graph.input("x", {2, 6, 12}), kGrid, 2.5, {.lmax = 4});
  EXPECT_EQ(graph.shape(graph.winds(c, kGrid, 2.5)), (Graph::Shape{2, 6, 12}));
  Value slopes = graph.horizontalGradient(graph.laplacian(c, 2.5, true), kGrid);
  EXPECT_EQ(graph.shape(slopes), (Graph::Shape{2, 2, 6, 12}));
  EXPECT_CONTAINS(graph.print(), "inverse radius 2.5");
  graph.op("sphere.weights", {}, "grid = #sphere.grid<lobatto, 5 x 8>, type = f32");
  EXPECT_CONTAINS(graph.print(), "tensor<5xf32>");
}

TEST(Harmonic, BuildsEveryOp) {
  constexpr Grid kGrid{GridKind::Equiangular, 8, 8};
  Graph graph;
  Value x = graph.input("x", {1, 2, 8, 8});
  Harmonics winds{kGrid, true, HarmonicNorm::Schmidt, true, Rules::V08, Functions::Recurrence};
  Value c = graph.sht(x, winds, {.lmax = 6, .mmax = 3, .exact = true});
  EXPECT_EQ(graph.shape(c), (Graph::Shape{1, 2, 6, 3}));
  x = graph.isht(graph.asComplex(graph.asReal(c)), winds);
  x = graph.spectralConv(x, graph.input<std::complex<float>>("w", {1, 2, 2, 4}), kGrid, kGrid,
                         graph.sht(x, {kGrid, false, HarmonicNorm::FourPi}));
  Value f = graph.s2Fft(graph.s2Ifft(graph.s2Fft(x, {3, true, true, Functions::Table})));
  Value g = graph.s2Mm(f, graph.s2Rft(graph.input("k", {2, 1, 2}), 3, {{0.5, 1}, {-0.25, 2}}));
  g = graph.so3Mm(g, graph.so3Rft(graph.input("h", {1, 4, 1}), 3, {{0.5, 1, 2}}));
  Value y = graph.so3Ifft(graph.so3Fft(graph.so3Ifft(g)), {.real = true});
  y = graph.so3Integrate(graph.so3Rotation(y, 0.5, -1, 2));
  graph.output("y", y);
  EXPECT_EQ(graph.shape(y), (Graph::Shape{1, 4}));
  for (const char *part :
       {"vector", "norm schmidt", "norm four_pi", "no_phase", "rules v08", "functions recurrence",
        "functions table", "exact", "for_grad", "[-2.500000e-01, 2.000000e+00]",
        "by [5.000000e-01, -1.000000e+00, 2.000000e+00]"})
    EXPECT_CONTAINS(graph.print(), part);
  EXPECT_EQ(graph.compile({.target = "interpreter"}).warnings(), "");
}

TEST(Harmonic, FillsComplexTensorsAndWarns) {
  constexpr Grid kGrid{GridKind::LegendreGauss, 2, 8};
  Graph graph;
  std::vector<float> ones(16, 1);
  Value c = graph.sht(graph.constant(View(ones.data(), {2, 8})), {kGrid}, {.lmax = 3, .mmax = 1});
  graph.output("c", c);
  graph.output("half", graph.fill(0.5, c));
  Program program = graph.compile();
  EXPECT_CONTAINS(program.warnings(), "resolves only degrees up to 1");
  std::array<std::complex<float>, 3> coefficients, halves;
  program.run({}, {View(coefficients.data(), {3, 1}), View(halves.data(), {3, 1})});
  EXPECT_NEAR(coefficients[0].real(), std::sqrt(4 * kPi), 1e-6);
  EXPECT_EQ(std::ranges::count(halves, std::complex<float>(0.5)), 3);
}

TEST(Harmonic, KernelGridsHaveTheirDefaults) {
  expectClose(flatten(s2SoftGrid(1)), {kPi / 4, 0, kPi / 4, kPi, 3 * kPi / 4, 0, 3 * kPi / 4, kPi},
              1e-15);
  expectClose(flatten(std::array{so3SoftGrid(2).at(27), so3EquatorialGrid().at(63),
                                 so3NearIdentityGrid().at(191)}),
              {3 * kPi / 8, kPi, 3 * kPi / 2, kPi / 2, 31 * kPi / 16, kPi / 8, kPi / 8, 7 * kPi / 4,
               kPi / 4},
              1e-15);
  EXPECT_EQ(s2NearIdentityGrid().size(), 24);
  EXPECT_EQ(s2EquatorialGrid().size(), 32);
  EXPECT_CONTAINS(getMessage([] { s2SoftGrid(0); }), "at least one value of each angle");
}

TEST(Harmonic, ALayerNamesItsMistake) {
  Graph graph;
  Value x = graph.input("x", {1, 2, 4, 4, 4});
  GroupWeights weights{graph.input("k", {2, 2, 1}), graph.input("b", {1, 2, 1, 1, 1})};
  std::string place = "HarmonicTest.cpp:" + std::to_string(__LINE__ + 1);
  std::string message = getMessage([&] { s2Convolution(graph, x, weights, 2, {{0, 0}}); });
  EXPECT_CONTAINS(message, place);
  EXPECT_CONTAINS(message, "then 2 angles, but got 5 axes");
  auto tryShortcut = [&](std::optional<GroupWeights> given, int64_t bandwidth) {
    return getMessage([&] { so3Shortcut(graph, x, given, bandwidth); });
  };
  EXPECT_CONTAINS(tryShortcut(GroupWeights{x, weights.bias}, 1), "a kernel [inputs, outputs");
  EXPECT_CONTAINS(tryShortcut(GroupWeights{weights.kernel, x}, 1), "a bias [1, 2, 1, 1, 1]");
  EXPECT_CONTAINS(tryShortcut(weights, 3), "at least its own bandwidth, 3");
  EXPECT_CONTAINS(tryShortcut(weights, 2), "has no weights");
  EXPECT_CONTAINS(tryShortcut({}, 1), "needs weights");
  EXPECT_CONTAINS(getMessage([&] { so3Convolution(graph, x, weights, 2, so3SoftGrid(1)); }),
                  "one weight for each point");
  EXPECT_EQ(so3Shortcut(graph, x, {}, 2).id, x.id);
}

class LayerReference : public Reference {
protected:
  [[nodiscard]] std::string read(const std::string &name) const {
    std::ifstream file(root / "so3_layer" / name, std::ios::binary);
    if (!file)
      throw std::runtime_error("cannot read " + name);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  /// The header of an .npy file is one line. These hold row-major doubles.
  [[nodiscard]] Numbers load(const std::string &name) const {
    std::string bytes = read(name + ".npy");
    bytes.erase(0, bytes.find('\n', 10) + 1);
    Numbers numbers(bytes.size() / sizeof(double));
    std::memcpy(numbers.data(), bytes.data(), numbers.size() * sizeof(double));
    return numbers;
  }

  template <typename Points> Points loadPoints(const std::string &folder, size_t count) const {
    std::string text = read(folder + "/case.json");
    text.erase(0, text.find('[', text.find("\"grid\":")));
    std::ranges::replace_if(text, [](char c) { return c == '[' || c == ']' || c == ','; }, ' ');
    std::istringstream numbers(text);
    Points points(count);
    for (auto &point : points)
      for (double &angle : point)
        numbers >> angle;
    return points;
  }

  /// `signal` lacks the batch axis.
  template <typename Layer>
  void check(const std::string &folder, Graph::Shape signal, int64_t outputs,
             const std::string &prefix, Layer layer) const {
    Numbers x = load(folder + "/x");
    Numbers kernel = load(folder + "/" + prefix + "kernel");
    Numbers bias = load(folder + "/" + prefix + "bias");
    Numbers expected = load(folder + "/out");
    Graph::Shape kernelShape = {signal[0], outputs, std::ssize(kernel) / signal[0] / outputs};
    int64_t batch = std::ssize(x);
    for (int64_t extent : signal)
      batch /= extent;
    signal.insert(signal.begin(), batch);

    Graph graph;
    Value input = graph.input<double>("x", signal);
    Value y = layer(graph, input,
                    GroupWeights{graph.input<double>("kernel", kernelShape),
                                 graph.constant(View(bias.data(), {1, outputs, 1, 1, 1}))});
    graph.output("y", y);
    Graph::Shape shape = graph.shape(y);
    Numbers got(shape[0] * shape[1] * shape[2] * shape[3] * shape[4]);
    graph.compile().run({View(x.data(), signal), View(kernel.data(), kernelShape)},
                        {View(got.data(), shape)});
    expectClose(got, expected, 1e-11);
  }

  void checkS2(const std::string &folder, const Graph::Shape &signal, int64_t outputs,
               int64_t bandwidth, size_t points) const {
    check(folder, signal, outputs, "", [&](Graph &graph, Value x, GroupWeights weights) {
      return s2Convolution(graph, x, weights, bandwidth, loadPoints<S2Points>(folder, points));
    });
  }

  void checkSo3(const std::string &folder, const Graph::Shape &signal, int64_t outputs,
                int64_t bandwidth, size_t points) const {
    check(folder, signal, outputs, "", [&](Graph &graph, Value x, GroupWeights weights) {
      return so3Convolution(graph, x, weights, bandwidth, loadPoints<So3Points>(folder, points));
    });
  }
};

TEST_F(LayerReference, KernelGrids) {
  expectClose(flatten(s2EquatorialGrid({0.2, 3, 1})), load("grid-s2-equatorial/out"), 1e-14);
  expectClose(flatten(s2NearIdentityGrid({0.5, 5, 3})), load("grid-s2-near-identity/out"), 1e-14);
  expectClose(flatten(so3EquatorialGrid({0.3, 0.4, 3, 3, 2})), load("grid-so3-equatorial/out"),
              1e-14);
  expectClose(flatten(so3NearIdentityGrid({.nAlpha = 4, .nBeta = 2})),
              load("grid-so3-near-identity/out"), 1e-14);
}

TEST_F(LayerReference, S2Convolution) {
  checkS2("s2conv-b2-to-1-batch33", {1, 4, 4}, 2, 1, 4);
  checkS2("s2conv-b7-to-3", {3, 14, 14}, 2, 3, 24);
}

TEST_F(LayerReference, So3Convolution) { checkSo3("so3conv-b2-to-3", {2, 4, 4, 4}, 3, 3, 10); }

TEST_F(LayerReference, So3ConvolutionToALowerBandwidth) {
  if (!std::filesystem::is_directory(root / "so3_layer/so3conv-b5-to-3"))
    GTEST_SKIP() << "only the full set has this case";
  checkSo3("so3conv-b5-to-3", {3, 10, 10, 10}, 2, 3, 12);
}

TEST_F(LayerReference, Shortcut) {
  check("shortcut-b4-to-3", {2, 8, 8, 8}, 3, "conv.",
        [](Graph &graph, Value x, GroupWeights weights) {
          return so3Shortcut(graph, x, weights, 3);
        });
}

} // namespace
