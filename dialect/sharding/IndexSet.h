#pragma once

#include "runtime/tables/Interval.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

namespace sphere {

/// A rectangle in the last two axes of a tensor.
struct Patch {
  bool operator==(const Patch &) const = default;

  Interval rings, columns;
};

/// The indices of one axis that a rank holds. It stores them in increasing order, without gaps.
class IndexSet {
public:
  IndexSet() = default;
  IndexSet(int64_t begin, int64_t end) : IndexSet(llvm::ArrayRef(Interval{begin, end})) {}
  /// The union of `parts`, which may be empty, overlap and come in any order.
  explicit IndexSet(llvm::ArrayRef<Interval> parts);

  bool operator==(const IndexSet &) const = default;

  /// In order; none is empty, and no two touch.
  [[nodiscard]] llvm::ArrayRef<Interval> getIntervals() const { return intervals; }
  [[nodiscard]] bool empty() const { return intervals.empty(); }
  [[nodiscard]] int64_t size() const { return countBelow(INT64_MAX); }
  /// The smallest interval around the set.
  [[nodiscard]] Interval getHull() const {
    return empty() ? Interval() : Interval{intervals.front().begin, intervals.back().end};
  }

  [[nodiscard]] IndexSet unite(const IndexSet &other) const;
  [[nodiscard]] IndexSet intersect(const IndexSet &other) const;
  [[nodiscard]] bool contains(const IndexSet &other) const { return intersect(other) == other; }

  /// The position at which `index` is stored.
  [[nodiscard]] int64_t countBelow(int64_t index) const;
  /// The positions at which `subset` is stored.
  [[nodiscard]] IndexSet locate(const IndexSet &subset) const;

private:
  llvm::SmallVector<Interval, 1> intervals;
};

} // namespace sphere
