#include "sphere/sphere.hpp"
#include "sphere/training.hpp"

#include <gtest/gtest.h>

using namespace sphere;

namespace {

TEST(Kfac, BuildsItsOps) {
  constexpr Grid kGrid{GridKind::Equiangular, 5, 8};
  Graph graph;
  Value x = graph.input<double>("x", {1, 1, 3});
  Value field = graph.input<double>("field", {2, 5, 8});
  Value rings = graph.input<double>("rings", {5});
  graph.kfacFactor(field, {.axis = 0, .groups = 2, .errors = true});
  graph.kfacDiscoFactor(field, {kGrid, kGrid, {BasisKind::Morlet, {2}}, rings}, true, rings);
  Value factor = graph.kfacFactor(x, {.kernel = {{1}}, .stride = {{2}}, .bias = true});
  Value damping = graph.fill(1, graph.reduce(Reduction::Sum, factor, {1}));
  graph.output("inverse", graph.kfacUnpack(graph.kfacInverse(factor, damping, true)));
  for (const char *text : {"axis 0 groups 2 errors", "<morlet, 2 x 2> transposed bias", " eigen"})
    EXPECT_PRED_FORMAT2(testing::IsSubstring, text, graph.print());

  // The patches are 1 and 2, so the damped factor is [[6, 3], [3, 3]].
  std::vector<double> values(80);
  values[0] = 1;
  values[2] = 2;
  std::vector<double> inverse(4);
  graph.compile().run(
      {{values.data(), {1, 1, 3}}, {values.data(), {2, 5, 8}}, {values.data(), {5}}},
      {{inverse.data(), {1, 2, 2}}});
  std::vector<double> expected = {1, -1, -1, 2};
  for (size_t i = 0; i < inverse.size(); ++i)
    EXPECT_NEAR(inverse[i], expected[i] / 3, 1e-15);
}

TEST(Kfac, ExportsImportsAndReports) {
  Graph graph;
  Value x = graph.input<double>("x", {1, 1});
  graph.output("loss", graph.reduce(Reduction::Sum,
                                    graph.linear(x, graph.input<double>("w", {1, 1})), {0, 1}));
  Trainer trainer(graph.print(), {"weights=w", "kfac=true", "damping_act=4", "damping_err=3"});
  double number = 2;
  double loss = 0;
  trainer.set("w", {&number, {1, 1}});
  trainer.step({{&number, {1, 1}}}, {{&loss, {}}});
  std::vector<double> inverses = trainer.exportInverses();
  ASSERT_EQ(inverses.size(), 2);
  EXPECT_DOUBLE_EQ(inverses[0], 1.0 / 8);
  EXPECT_DOUBLE_EQ(inverses[1], 1.0 / 4);
  trainer.importInverses({5, 7});
  EXPECT_THROW(trainer.importInverses({1}), Error);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "G_inv: trace 7,", trainer.kfacReport());

  for (sphere_error *error : {sphere_trainer_kfac_report(nullptr, nullptr),
                              sphere_trainer_count_inverses(nullptr, nullptr),
                              sphere_trainer_export_inverses(nullptr, nullptr, 1),
                              sphere_trainer_import_inverses(nullptr, nullptr, 1)}) {
    EXPECT_NE(error, nullptr);
    sphere_error_destroy(error);
  }
}

} // namespace
