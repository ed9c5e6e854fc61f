#include "dialect/sharding/IndexSet.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace sphere {

IndexSet::IndexSet(llvm::ArrayRef<Interval> parts) {
  llvm::SmallVector<Interval> sorted(parts);
  llvm::sort(sorted);
  for (Interval part : sorted) {
    if (part.empty())
      continue;
    if (!intervals.empty() && part.begin <= intervals.back().end)
      intervals.back().end = std::max(intervals.back().end, part.end);
    else
      intervals.push_back(part);
  }
}

IndexSet IndexSet::unite(const IndexSet &other) const {
  return IndexSet(
      llvm::to_vector_of<Interval>(llvm::concat<const Interval>(intervals, other.intervals)));
}

IndexSet IndexSet::intersect(const IndexSet &other) const {
  IndexSet common;
  const Interval *a = intervals.begin();
  const Interval *b = other.intervals.begin();
  while (a != intervals.end() && b != other.intervals.end()) {
    if (Interval part = a->intersect(*b); !part.empty())
      common.intervals.push_back(part);
    ++(a->end < b->end ? a : b);
  }
  return common;
}

int64_t IndexSet::countBelow(int64_t index) const {
  int64_t count = 0;
  for (Interval part : intervals)
    count += part.intersect({0, index}).size();
  return count;
}

IndexSet IndexSet::locate(const IndexSet &subset) const {
  return IndexSet(llvm::map_to_vector(subset.intervals, [&](Interval part) {
    int64_t first = countBelow(part.begin);
    return Interval{first, first + part.size()};
  }));
}

} // namespace sphere
