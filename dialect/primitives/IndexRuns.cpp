#include "dialect/primitives/IndexRuns.h"

#include "llvm/ADT/STLExtras.h"

namespace sphere {

IndexRuns::IndexRuns(const IndexSet &set) {
  for (Interval part : set.getIntervals())
    append({part.begin, 1, part.size()});
}

void IndexRuns::append(IndexRun run) {
  if (run.count <= 0)
    return;
  if (run.fills() || run.count == 1)
    run.step = run.fills() ? 0 : 1;
  if (!runs.empty() && runs.back().fills() == run.fills()) {
    IndexRun &last = runs.back();
    int64_t step = run.start - last.getLast();
    // A longer stride would claim the indices in between as sources.
    bool continues = last.count == 1 ? std::abs(step) <= 1 : last.step == step;
    if (continues && (run.count == 1 || run.step == step)) {
      last = {last.start, step, last.count + run.count};
      return;
    }
  }
  runs.push_back(run);
}

int64_t IndexRuns::size() const {
  int64_t count = 0;
  for (const IndexRun &run : runs)
    count += run.count;
  return count;
}

bool IndexRuns::hasFill() const {
  return llvm::any_of(runs, [](const IndexRun &run) { return run.fills(); });
}

std::vector<int64_t> IndexRuns::list() const {
  std::vector<int64_t> indices;
  for (const IndexRun &run : runs)
    for (int64_t i = 0; i < run.count; ++i)
      indices.push_back(run.start + i * run.step);
  return indices;
}

IndexRuns IndexRuns::select(const IndexSet &positions) const {
  IndexRuns selected;
  for (Interval wanted : positions.getIntervals()) {
    int64_t first = 0;
    for (const IndexRun &run : runs) {
      if (Interval part = wanted.intersect({first, first + run.count}); !part.empty())
        selected.append({run.start + (part.begin - first) * run.step, run.step, part.size()});
      first += run.count;
    }
  }
  return selected;
}

IndexSet IndexRuns::getSources(bool bridges) const {
  llvm::SmallVector<Interval> parts;
  for (const IndexRun &run : runs) {
    if (run.fills())
      continue;
    Interval part{std::min(run.start, run.getLast()), std::max(run.start, run.getLast()) + 1};
    if (bridges && !parts.empty() && part.end >= parts.back().end)
      parts.back() = {std::min(parts.back().begin, part.begin), part.end};
    else
      parts.push_back(part);
  }
  return IndexSet(parts);
}

int64_t IndexRuns::countBelow(int64_t index) const {
  int64_t count = 0;
  for (const IndexRun &run : runs)
    if (index > run.start)
      count += index > run.getLast() ? run.count : (index - run.start - 1) / run.step + 1;
  return count;
}

IndexRuns IndexRuns::locateIn(const IndexSet &held) const {
  IndexRuns located;
  for (const IndexRun &run : runs)
    located.append({run.fills() ? run.start : held.countBelow(run.start), run.step, run.count});
  return located;
}

} // namespace sphere
