#include "Refusals.h"

#include <sphere/sphere.hpp>

#include <gtest/gtest.h>

#include <cmath>

using namespace sphere;

namespace {

constexpr Grid kFine{GridKind::Equiangular, 9, 16};
constexpr Grid kCoarse{GridKind::LegendreGauss, 4, 8};

TEST(Graph, LoopsOverACall) {
  Graph horner;
  Value sum = horner.input<double>("sum", {});
  horner.output("next", 10 * sum + horner.input<double>("digit", {}));
  Graph graph;
  Value digits = graph.input<double>("digits", {3});
  Value zero = 0 * graph.reduce(Reduction::Sum, digits, {0});
  auto givesNothing = [](const std::vector<Value> &) { return std::vector<Value>(); };
  EXPECT_THROW(graph.loop(3, givesNothing, {zero}), Error);
  auto step = [&](const std::vector<Value> &given) {
    return std::vector{graph.call(horner, given)[0], -given[0]};
  };
  std::vector<Value> results = graph.loop(3, step, {zero}, {digits});
  graph.output("number", results[0]);
  graph.output("history", results[1]);

  std::vector<double> input = {3, 1, 4};
  std::vector<double> history(3);
  double number = 0;
  graph.compile().run({View(input.data(), {3})}, {View(&number, {}), View(history.data(), {3})});
  EXPECT_EQ(number, 314);
  EXPECT_EQ(history, (std::vector<double>{0, -3, -31}));
}

TEST(Graph, BuildsEveryOp) {
  Graph graph;
  Value x = graph.input<double>("x", {2, 9, 16});
  Value w = graph.reshape(graph.slice(graph.slice(graph.slice(x, 0, 0, 2), 1, 3, 4), 2, 0, 8, 2),
                          {2, 1, 4});
  Value bias = graph.reduce(Reduction::Mean, x, {1, 2});
  Disco down{kFine, kCoarse,    {BasisKind::Morlet, {2}}, bias,       Norm::Support, 0.7,
             2,     Rules::V08, Algorithm::Fourier,       Mix::Before};
  Value y = graph.discoConv(x, w, down);
  y = graph.discoConvTranspose(y, w,
                               {.from = kCoarse, .to = kFine, .basis = down.basis, .groups = 2});
  y = graph.resample(graph.concat({y, x}, 0), kFine, kCoarse, ResampleMode::BilinearSpherical);
  y = graph.linear(y, graph.reshape(w, {2, 4}), bias, 0);
  y = graph.attention(y, x, x, {.from = kFine, .to = kCoarse, .heads = 2});
  y = graph.neighbourhoodAttention(y, x, x, {.from = kFine, .to = kCoarse, .cutoff = 0.5});
  y = graph.op("arith.addf", {y, graph.broadcast(bias, graph.shape(y), {0})});
  Value isPositive = graph.op("arith.cmpf", {y, graph.fill(0, y)}, "predicate = 2");
  y = graph.op("arith.select", {isPositive, y, graph.fill(0.25, y)});
  graph.output("y", graph.einsum("i, i ->", {graph.integrate(y, kCoarse, true), bias}));
  EXPECT_CONTAINS(graph.print(), "sphere.version = 1");
  EXPECT_CONTAINS(graph.print(),
                  "basis <morlet, 2 x 2> norm support cutoff 0.69999999999999996 groups 2 "
                  "rules v08 algorithm fourier mix before");

  std::vector<double> input(size_t(2) * 9 * 16);
  for (int i = 0; i < std::ssize(input); ++i)
    input[i] = 0.1 + 0.3 * std::sin(i);
  double compiled = 0;
  double interpreted = 0;
  graph.compile({.threads = 2}).run({View(input.data(), graph.shape(x))}, {View(&compiled, {})});
  graph.compile({.target = "interpreter"})
      .run({View(input.data(), graph.shape(x))}, {View(&interpreted, {})});
  EXPECT_GT(std::abs(interpreted), 1e-3);
  EXPECT_NEAR(compiled, interpreted, 1e-9);
}

TEST(Graph, HasOperatorsForScalarsAndComplexNumbers) {
  using Complex = std::complex<double>;
  auto formula = [](auto c, auto x, auto dt) {
    return -(dt * c - x / 4.0) / (Complex(1, 2) + c) + 2.0 * x * (1.0 - dt) - c * Complex(0, 1);
  };
  Graph graph;
  Value c = graph.input<Complex>("c", {2});
  Value x = graph.input<double>("x", {2});
  graph.output("y", graph.conj(formula(c, x, graph.input<double>("dt", {}))) + graph.fill(1, c));

  std::array<Complex, 2> numbers = {{{1, -3}, {0.5, 2}}};
  std::array<double, 2> field = {3, -7};
  double step = 0.25;
  std::array<Complex, 2> results{};
  graph.compile().run({View(numbers.data(), {2}), View(field.data(), {2}), View(&step, {})},
                      {View(results.data(), {2})});
  for (int i = 0; i < 2; ++i)
    EXPECT_LT(std::abs(results[i] - 1.0 - std::conj(formula(numbers[i], field[i], step))), 1e-14);

  EXPECT_CONTAINS(getMessage([&] { return x * graph.input<double>("z", {3}); }), "GraphTest.cpp:");
  EXPECT_CONTAINS(getMessage([&] { return x + Graph().input<double>("x", {2}); }),
                  "only in the graph that returned it");
}

TEST(Graph, HasItsOpenExtentsFixedByAnOption) {
  const char *source = "func.func @f(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {\n"
                       "  return %x : tensor<?x2xf32> }";
  EXPECT_EQ(Program(source, {.shapes = "x=7"}).outputs().front().shape[0], 7);
  EXPECT_CONTAINS(getMessage([&] { Program{source}; }), "the option shapes must give its extents");
}

TEST(Graph, ComputesOnSixteenBits) {
  Graph graph;
  Value x = graph.input<BFloat16>("x", {2});
  Value sum = graph.op("arith.addf", {x, graph.fill(1, x)});
  graph.output("half", graph.cast<Float16>(sum));
  graph.output("wide", graph.cast<double>(sum));

  // These are 2 and 2^-8, and the sum of the second is a tie.
  std::array<BFloat16, 2> input = {{{0x4000}, {0x3b80}}};
  std::array<Float16, 2> half{};
  std::array<double, 2> wide{};
  graph.compile().run({View(input.data(), {2})}, {View(half.data(), {2}), View(wide.data(), {2})});
  EXPECT_EQ(wide, (std::array{3.0, 1.0}));
  EXPECT_EQ(half[0].bits, 0x4200);
  EXPECT_EQ(half[1].bits, 0x3c00);
}

TEST(Graph, Differentiates) {
  Graph graph;
  Value x = graph.input<double>("x", {});
  Value cube = graph.op("arith.mulf", {graph.op("arith.mulf", {x, x}), x});
  graph.output("slope", graph.gradient(cube, x));
  graph.output("weighted", graph.gradient(cube, x, x));
  double at = 2;
  double slope = 0;
  double weighted = 0;
  double curvature = 0;
  graph.compile({.derive = "value_and_gradient", .wrt = "x"})
      .run({View(&at, {})}, {View(&slope, {}), View(&weighted, {}), View(&curvature, {})});
  EXPECT_EQ(std::vector({slope, weighted, curvature}), std::vector({12.0, 24.0, 12.0}));
}

TEST(Graph, NamesEveryGridAndBasis) {
  Graph graph;
  Value x = graph.input("x", {1, 9, 16});
  for (GridKind kind : {GridKind::Lobatto, GridKind::EquiangularTrapezoidal, GridKind::CellCentred,
                        GridKind::EquiangularNorthPole})
    graph.integrate(x, {kind, 9, 16});
  Value w = graph.input("w", {1, 1, 1});
  for (BasisKind kind : {BasisKind::PiecewiseLinear, BasisKind::Zernike, BasisKind::FourierBessel})
    graph.discoConv(x, w, {kFine, kFine, {kind, {1}}});
  for (const char *name :
       {"<lobatto", "<equiangular_trapezoidal", "<cell_centred", "<equiangular_north_pole",
        "<piecewise_linear", "<zernike", "<fourier_bessel"})
    EXPECT_CONTAINS(graph.print(), name);
}

TEST(Graph, AnErrorPointsAtTheCallAndChangesNothing) {
  Graph graph;
  Value x = graph.input("x", {16, 9});
  std::string before = graph.print();
  std::string place = "GraphTest.cpp:" + std::to_string(__LINE__ + 1);
  std::string message = getMessage([&] { graph.resample(x, kFine, kCoarse); });
  EXPECT_CONTAINS(message, place);
  EXPECT_CONTAINS(message, "expects the input shape to end in 9x16");
  EXPECT_CONTAINS(getMessage([&] { graph.input("x", {1}); }), "the name 'x' is taken");
  EXPECT_CONTAINS(getMessage([&] { graph.input("../x", {1}); }), "expects a name of letters");
  EXPECT_CONTAINS(getMessage([&] { graph.input("z", {-1, 4}); }), "expects a static shape");
  EXPECT_CONTAINS(getMessage([&] { graph.op("math.tanh", {{7}}); }), "has no value 7");
  EXPECT_CONTAINS(getMessage([&] { graph.op("math.tanh", {x, x}); }), "requires a single operand");
  EXPECT_CONTAINS(getMessage([&] { graph.op("math.tan2", {x}); }), "neither a model op nor");
  EXPECT_CONTAINS(getMessage([&] { graph.op("sphere.linear", {x}); }), "2 or more operands");
  EXPECT_CONTAINS(getMessage([&] { graph.op("sphere.reduce", {x}); }), "requires attribute");
  EXPECT_CONTAINS(getMessage([&] { graph.op("sphere.concat", {x}, "axes = 0"); }),
                  "no attribute 'axes'");
  EXPECT_CONTAINS(getMessage([&] { graph.op("sphere.concat", {x}, "axis ="); }),
                  "in the attributes");
  EXPECT_CONTAINS(getMessage([&] { graph.integrate(x, {GridKind::Lobatto, 1, 9}); }),
                  "expects 2 to 16384 rings");
  EXPECT_CONTAINS(getMessage([&] { graph.einsum("ij\", x = \"", {x}); }), "its equation has 2");
  EXPECT_EQ(graph.print(), before);
}

} // namespace
