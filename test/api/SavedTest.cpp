#include "sphere/program.hpp"

#include <gtest/gtest.h>

#include <array>
#include <filesystem>

#include <unistd.h>

namespace {

TEST(Saved, AProgramKeepsItsWeights) {
#if __has_feature(address_sanitizer)
  GTEST_SKIP() << "kernels with the sanitizer's checks cannot be saved";
#endif
  constexpr const char *kGraph = R"(
    func.func @f(%w: tensor<3xf32>, %x: tensor<3xf32>) -> tensor<3xf32> {
      %y = arith.mulf %x, %w : tensor<3xf32>
      return %y : tensor<3xf32>
    })";
  std::string path = testing::TempDir() + "sphere-saved-" + std::to_string(getpid()) + ".so";
  std::array<float, 3> w = {1, 2, 3}, x = {4, 5, 6};
  sphere::Program::save(kGraph, path, {}, {.weights = {{"w", sphere::View(w.data(), {3})}}});
  for (bool recompile : {false, true}) {
    auto program = sphere::Program::load(path, {.threads = 2, .recompile = recompile});
    std::array<float, 3> y{};
    program.run({{x.data(), {3}}}, {{y.data(), {3}}});
    EXPECT_EQ(y, (std::array<float, 3>{4, 10, 18}));
  }
  std::filesystem::remove(path);
  EXPECT_THROW(sphere::Program::load(path), sphere::Error);
}

} // namespace
