#include "sphere/sphere.hpp"

#include <gtest/gtest.h>

#if __has_feature(address_sanitizer)
TEST(SanitizerDeathTest, AKernelThatReadsPastItsInputIsCaught) {
  sphere::Graph graph;
  graph.output("y", graph.op("math.tanh", {graph.input("x", {64})}));
  sphere::Program program = graph.compile();
  std::vector<float> tooShort(60);
  std::vector<float> y(64);
  EXPECT_DEATH(program.run({sphere::View(tooShort.data(), {64})}, {sphere::View(y.data(), {64})}),
               "heap-buffer-overflow");
}
#endif
