#include "Refusals.h"

#include <sphere/program.hpp>

#include <gtest/gtest.h>

#include <array>

namespace {

constexpr std::string_view kCube = R"(!m = tensor<2x2xf32>
func.func @cube(%x: !m) -> !m {
  %square = sphere.einsum "ij,jk->ik" %x, %x : !m, !m -> !m
  %y = sphere.einsum "ij,jk->ik" %square, %x : !m, !m -> !m
  return %y : !m
})";

class Workspace : public testing::Test {
protected:
  void runIn(std::span<std::byte> memory) {
    program.runIn({{x.data(), {2, 2}}}, {{y.data(), {2, 2}}}, memory);
  }

  sphere::Program program{kCube, {.workspace = "lent"}};
  std::array<float, 4> x = {1, 1, 0, 2};
  std::array<float, 4> y = {};
  std::array<float, 4> cube = {1, 7, 0, 8};
};

TEST_F(Workspace, MayStartAnywhereAndHoldAnything) {
  constexpr auto kUsed = std::byte{0xff};
  size_t bytes = program.workspaceBytes();
  ASSERT_GT(bytes, 0U);
  std::vector<std::byte> memory(bytes + 2, kUsed);
  runIn(std::span(memory).subspan(1, bytes));
  EXPECT_EQ(y, cube);
  EXPECT_EQ(memory.front(), kUsed);
  EXPECT_EQ(memory.back(), kUsed);
}

TEST_F(Workspace, IsAllocatedAfterAllIfNoneIsLent) {
  program.run({{x.data(), {2, 2}}}, {{y.data(), {2, 2}}});
  EXPECT_EQ(y, cube);
}

TEST_F(Workspace, IsRefusedIfItIsTooSmallOrOverlaps) {
  std::vector<std::byte> memory(program.workspaceBytes() - 1);
  EXPECT_CONTAINS(getMessage([&] { runIn(memory); }), "bytes, but the graph needs");
  EXPECT_CONTAINS(getMessage([&] { runIn(std::as_writable_bytes(std::span(x))); }),
                  "the workspace overlaps 'x'");
  EXPECT_EQ(y, (std::array<float, 4>{}));
}

} // namespace
