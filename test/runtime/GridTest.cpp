#include "runtime/tables/Grid.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

using namespace sphere::tables;

namespace {

double integratePower(const Rings &rings, int64_t power) {
  double sum = 0;
  for (size_t j = 0; j < rings.weights.size(); ++j)
    sum += rings.weights[j] * std::pow(std::cos(rings.colatitudes[j]), double(power));
  return sum;
}

int64_t getExactDegree(GridKind kind, int64_t rings) {
  const std::array<int64_t, 6> degrees = {rings - 1, 2 * rings - 1, 2 * rings - 3,
                                          1,         rings - 1,     rings - 2};
  return degrees.at(size_t(kind));
}

TEST(Grid, IntegratesPolynomialsUpToItsDegree) {
  for (size_t index = 0; index < kGridKindNames.size(); ++index) {
    auto kind = GridKind(index);
    for (int64_t count : {1, 2, 3, 4, 7, 12, 37, 180, 721}) {
      if (Grid grid{kind, count, 1}; !grid.isRectangular() || !findFault(grid).empty())
        continue;
      auto rings = getRings({kind, count, 1});
      SCOPED_TRACE(std::string(kGridKindNames[index]) + " " + std::to_string(count));
      EXPECT_TRUE(std::ranges::is_sorted(rings->colatitudes));
      for (int64_t power = 0; power <= getExactDegree(kind, count); ++power)
        ASSERT_NEAR(integratePower(*rings, power), power % 2 ? 0 : 2 / double(power + 1), 2e-14)
            << power;
    }
  }
}

TEST(Grid, PolesAreExact) {
  for (GridKind kind : {GridKind::Equiangular, GridKind::Lobatto, GridKind::Trapezoidal}) {
    auto rings = getRings({kind, 18, 1});
    EXPECT_EQ(rings->colatitudes.front(), 0);
    EXPECT_EQ(rings->colatitudes.back(), M_PI);
  }
}

} // namespace
