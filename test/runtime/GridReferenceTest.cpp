// The nodes and weights of torch-harmonics, from the reference cases.

#include "io/StoredArray.h"
#include "runtime/tables/Grid.h"
#include "test/Reference.h"

#include <gtest/gtest.h>

#include <algorithm>

using namespace sphere;
using tables::GridKind;

namespace {

class GridReference : public Reference {
protected:
  void expectStored(const std::string &name, const std::vector<double> &values) {
    files::StoredArray stored = files::openArray(root / "grid" / name);
    ASSERT_EQ(stored.shape, std::vector<int64_t>{std::ssize(values)});
    for (int64_t i = 0; i < std::ssize(values); ++i)
      EXPECT_NEAR(values[i], stored.at(i), 1e-11 * std::ranges::max(values)) << name << " " << i;
  }
};

TEST_F(GridReference, Rings) {
  const std::vector<std::tuple<std::string, GridKind, int64_t>> cases = {
      {"equiangular", GridKind::Equiangular, 12},
      {"equiangular", GridKind::Equiangular, 721},
      {"gauss", GridKind::LegendreGauss, 37},
      {"lobatto", GridKind::Lobatto, 18},
      {"trapezoidal", GridKind::Trapezoidal, 9}};
  for (const auto &[name, kind, count] : cases) {
    auto rings = tables::getRings({kind, count, 1});
    expectStored(name + "-" + std::to_string(count) + "/colatitudes.npy", rings->colatitudes);
    expectStored(name + "-" + std::to_string(count) + "/weights.npy", rings->weights);
  }
}

TEST_F(GridReference, Longitudes) {
  expectStored("longitudes-23/longitudes.npy", tables::getLongitudes(23));
}

} // namespace
