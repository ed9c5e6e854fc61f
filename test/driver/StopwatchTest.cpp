#include "driver/tuning/Stopwatch.h"

#include <gtest/gtest.h>

namespace sphere::tuning {
namespace {

std::vector<double> listSteady() { return {1, 1.01, 1, 1.02, 1, 1.01}; }

TEST(Race, ASteadyGainCounts) {
  Race race{listSteady(), {0.8, 0.81, 0.8, 0.82, 0.8, 0.81}};
  EXPECT_TRUE(race.isGainBeyondNoise());
  EXPECT_DOUBLE_EQ(race.getGain(), 1.25);
}

TEST(Race, OneDisturbedRoundIsForgiven) {
  EXPECT_TRUE((Race{listSteady(), {0.8, 3, 0.8, 0.82, 0.8, 0.81}}.isGainBeyondNoise()));
}

TEST(Race, ALuckyRoundDoesNotCount) {
  EXPECT_FALSE((Race{listSteady(), {0.7, 1.02, 0.99, 1.03, 0.99, 1}}.isGainBeyondNoise()));
}

TEST(Race, ASmallGainDoesNotCount) {
  EXPECT_FALSE((Race{listSteady(), {0.99, 0.99, 0.99, 0.99, 0.99, 0.99}}.isGainBeyondNoise()));
}

TEST(Race, TooFewRoundsProveNothing) {
  EXPECT_FALSE((Race{{1, 1}, {0.5, 0.5}}.isGainBeyondNoise()));
}

} // namespace
} // namespace sphere::tuning
