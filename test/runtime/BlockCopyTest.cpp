#include "runtime/plan/BlockCopy.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

using namespace sphere;
using namespace sphere::runtime;

namespace {

/// Adds an axis on which `count` positions are selected, and the offsets of the selected elements.
void addAxis(Selection &selection, std::vector<int64_t> &offsets, int64_t count,
             std::mt19937 &random) {
  std::vector<int64_t> chosen;
  std::vector<Interval> &parts = selection.positions.emplace_back();
  int64_t extent = 0;
  for (bool hasGaps = random() % 2; std::ssize(chosen) < count; chosen.push_back(extent++)) {
    extent += int64_t(hasGaps && random() % 3 == 0);
    if (parts.empty() || parts.back().end != extent)
      parts.push_back({extent, extent});
    ++parts.back().end;
  }
  selection.shape.push_back(extent += int64_t(random() % 3 == 0));
  std::vector<int64_t> deeper;
  for (int64_t offset : offsets)
    for (int64_t position : chosen)
      deeper.push_back(offset * extent + position);
  offsets = deeper;
}

TEST(BlockCopy, MovesExactlyTheSelectedElements) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (int trial = 0; trial < 2000; ++trial) {
    Selection from;
    Selection to;
    std::vector<int64_t> sources = {0};
    std::vector<int64_t> targets = {0};
    for (int axis = trial % 5; axis > 0; --axis) {
      auto count = int64_t(1 + random() % 3);
      addAxis(from, sources, count, random);
      addAxis(to, targets, count, random);
    }
    std::vector<double> source(sources.back() + 1);
    std::iota(source.begin(), source.end(), 1);
    std::vector<double> target(targets.back() + 9, 0.5);
    std::vector<double> expected = target;
    bool adds = trial % 2 == 1;
    for (size_t i = 0; i < sources.size(); ++i)
      expected[targets[i]] = source[sources[i]] + (adds ? 0.5 : 0);
    BlockCopy copy(from, to, ElementType::F64, adds ? Combiner::Sum : Combiner::Replace);
    copy.run(source.data(), target.data(), 2);
    ASSERT_EQ(target, expected) << "trial " << trial;
    EXPECT_EQ(copy.getBytes(), 8 * std::ssize(sources));
  }
}

TEST(BlockCopy, CountsPast32Bits) {
  constexpr int64_t kRow = int64_t(1) << 31;
  BlockCopy copy({{5, kRow}, {{{2, 5}}, {{0, kRow}}}}, Selection::whole({3, kRow}),
                 ElementType::F32);
  EXPECT_EQ(copy.getBytes(), 12 * kRow);
  EXPECT_EQ(copy.findContiguous(), std::pair(8 * kRow, int64_t(0)));
}

TEST(BlockCopy, ExtremesPropagateNaN) {
  for (Combiner combiner : {Combiner::Max, Combiner::Min}) {
    std::vector<float> source = {NAN, 1};
    std::vector<float> target = {1, NAN};
    BlockCopy(Selection::whole({2}), Selection::whole({2}), ElementType::F32, combiner)
        .run(source.data(), target.data(), 1);
    EXPECT_TRUE(std::isnan(target[0]) && std::isnan(target[1]));
  }
}

} // namespace
