#include "runtime/tables/DiscoValues.h"

#include <gtest/gtest.h>

using namespace sphere::tables;

TEST(TableShare, HasTheValuesOfTheWholeTableAndNoOthers) {
  constexpr int64_t kFunctions = 4;
  for (DiscoNorm norm : {DiscoNorm::Mean, DiscoNorm::Modal, DiscoNorm::Support}) {
    for (bool transposed : {false, true}) {
      DiscoFilter filter{{GridKind::LegendreGauss, 11, 12},
                         {GridKind::Equiangular, 17, 24},
                         {BasisKind::Morlet, 2, 2},
                         norm,
                         0.6,
                         false,
                         transposed,
                         {3, 7},
                         {6, 9}};
      DiscoGeometry share(filter);
      DiscoGeometry whole(filter.getWhole());
      std::vector<double> some = computeDiscoValues(share);
      std::vector<double> all = computeDiscoValues(whole);
      EXPECT_GT(some.size(), 0U);
      EXPECT_LT(8 * some.size(), all.size());
      for (const DiscoGeometry::Run &run : share.getRuns()) {
        int64_t first = whole.getRun(run.centreRing + 3, run.sampleRing + 6, false).offset;
        for (int64_t i = 0; i < run.count * kFunctions; ++i)
          ASSERT_EQ(some[run.offset * kFunctions + i], all[first * kFunctions + i]);
      }
    }
  }
}
