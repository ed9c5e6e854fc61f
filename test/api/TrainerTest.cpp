#include "sphere/sphere.hpp"
#include "sphere/training.hpp"

#include <gtest/gtest.h>

#include <filesystem>

using namespace sphere;

namespace {

/// The loss is log(1 + exp(w[0] − w[1])) for the label 1.
std::string buildChoice() {
  Graph graph;
  Value label = graph.input<double>("label", {});
  graph.output("loss", graph.crossEntropy(graph.input<double>("w", {2}), label));
  return graph.print();
}

TEST(Trainer, StepsSavesAndLoads) {
  Trainer trainer(buildChoice(), {"weights=w", "optimiser=sgd", "learning_rate=4"});
  EXPECT_STREQ(trainer.tensors(SPHERE_STEP_INPUTS).at(0).name, "label");
  EXPECT_EQ(trainer.shards(SPHERE_WEIGHTS).at(0).global_shape[0], 2);
  EXPECT_TRUE(trainer.tensors(SPHERE_STATE).empty());
  std::vector<double> w = {0, 0};
  trainer.set("w", {w.data(), {2}});
  double label = 1;
  double loss = 0;
  trainer.step({{&label, {}}}, {{&loss, {}}});
  EXPECT_DOUBLE_EQ(loss, std::log(2));

  std::string path = testing::TempDir() + "trainer" + std::to_string(getpid());
  trainer.save(path);
  trainer.setLearningRate(1);
  trainer.step({{&label, {}}}, {{&loss, {}}});
  trainer.load(path);
  std::filesystem::remove(path);
  trainer.get("w", {w.data(), {2}});
  EXPECT_EQ(w, (std::vector<double>{-2, 2}));
  EXPECT_EQ(trainer.steps(), 1);
  EXPECT_EQ(trainer.learningRate(), 4);
  EXPECT_THROW(trainer.load(path), Error);
}

TEST(Trainer, NullIsAnError) {
  std::string source = buildChoice();
  std::array<const char *, 2> options = {"weights=w", nullptr};
  auto create = [&](sphere_trainer **trainer) {
    return sphere_trainer_create(source.data(), source.size(), nullptr, options.data(), nullptr,
                                 trainer);
  };
  sphere_trainer *trainer = nullptr;
  ASSERT_EQ(create(&trainer), nullptr);
  for (sphere_error *error :
       {create(nullptr), sphere_trainer_step(nullptr, nullptr, 0, nullptr, 0),
        sphere_trainer_step(trainer, nullptr, 1, nullptr, 1),
        sphere_trainer_get(trainer, nullptr, nullptr), sphere_trainer_set(trainer, "w", nullptr),
        sphere_trainer_save(trainer, nullptr), sphere_trainer_load(nullptr, "file"),
        sphere_trainer_describe(nullptr, SPHERE_STATE, 0, nullptr, nullptr),
        sphere_trainer_set_learning_rate(nullptr, 1)}) {
    EXPECT_TRUE(std::string(sphere_error_message(error)).ends_with("is NULL"));
    sphere_error_destroy(error);
  }
  EXPECT_EQ(sphere_trainer_count(nullptr, SPHERE_WEIGHTS), 0);
  sphere_trainer_destroy(trainer);
}

} // namespace
