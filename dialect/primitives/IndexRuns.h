// The indices of a gather, as runs of evenly spaced ones. A pad of any length has three.

#pragma once

#include "dialect/sharding/IndexSet.h"

#include <vector>

namespace sphere {

struct IndexRun {
  /// In place of `start`: the run reads nothing, and gives the gather's fill value.
  static constexpr int64_t kFill = -1;

  int64_t start;
  int64_t step;
  int64_t count;

  [[nodiscard]] bool fills() const { return start == kFill; }
  [[nodiscard]] int64_t getLast() const { return start + step * (count - 1); }
};

class IndexRuns {
public:
  IndexRuns() = default;
  explicit IndexRuns(IndexRun run) { append(run); }
  /// The members of `set`, in order.
  explicit IndexRuns(const IndexSet &set);

  /// Extends the last run if `run` continues it. Without a positive count it does nothing.
  void append(IndexRun run);

  [[nodiscard]] llvm::ArrayRef<IndexRun> get() const { return runs; }
  [[nodiscard]] int64_t size() const;
  [[nodiscard]] bool hasFill() const;
  /// Whether the gather is a strided view of its operand.
  [[nodiscard]] bool isRange() const { return runs.size() == 1 && !hasFill(); }
  [[nodiscard]] std::vector<int64_t> list() const;

  /// The entries at `positions`.
  [[nodiscard]] IndexRuns select(const IndexSet &positions) const;
  /// Every index from the lowest to the highest of each run. `bridges` also takes those between a
  /// run and a higher one that follows it, which keeps the set simple.
  [[nodiscard]] IndexSet getSources(bool bridges) const;
  /// The number of entries below `index`, if the runs rise.
  [[nodiscard]] int64_t countBelow(int64_t index) const;
  /// The same entries of an operand that holds only `held`, which contains the sources.
  [[nodiscard]] IndexRuns locateIn(const IndexSet &held) const;

private:
  llvm::SmallVector<IndexRun, 3> runs;
};

} // namespace sphere
