// What a primitive says about sharding, beyond its index rule.

#pragma once

#include "dialect/sharding/IndexSet.h"

#include <functional>

namespace sphere {

/// An axis of the result whose indices read other indices of an operand's axis: a gather, a band of
/// rings, the window of a convolution. It overrides what the index rule says of both axes.
struct AxisMap {
  unsigned operand = 0;
  int64_t operandAxis;
  int64_t resultAxis;
  /// The operand's indices that some of the result's read.
  std::function<IndexSet(const IndexSet &)> getSources{};
  /// Where a boundary between the operand's shards falls in the result. Without this, the result
  /// is split evenly.
  std::function<int64_t(int64_t)> getBoundary{};
  /// The smallest set around some result indices that the op can compute. Without this, any.
  std::function<IndexSet(const IndexSet &)> widen{};
  /// The op finds its sources in an operand that holds more.
  bool skipsSurplus = false;
  /// Where the indices are not equal work: the work before each, and then all of it.
  std::vector<double> workBefore{};
  /// An operand's split is kept, whatever the prices say, while no shard has more than this many
  /// times the mean work.
  double toleratedImbalance = 0;
  /// Each rank works on the operand's indices that it holds, and the ranks combine their results.
  bool scatters = false;
  /// For the last axis of both tensors, where its sources differ from ring to ring: all that a
  /// block of the result's last two axes really reads, in patches that do not overlap.
  std::function<std::vector<Patch>(Interval rings, Interval columns)> getPatches{};
};

/// The `widen` of an op that computes only runs of indices.
inline IndexSet toHull(const IndexSet &set) { return IndexSet(set.getHull()); }

/// One rank's part of an op.
struct LocalBlock {
  using Axes = llvm::SmallVector<IndexSet>;

  /// The indices of each factor of the index rule.
  Axes factors;
  /// What each operand holds.
  llvm::SmallVector<Axes> operands;
  /// False on all but the first of the ranks whose operands are terms of a sum.
  bool writesConstants;
};

} // namespace sphere
