// The adjoint of a gather adds up, for each source, the entries that read it. That is a sum of
// gathers: the first reader of every source, the second, and so on. So it needs no atomics, and no
// kernel or sharding rule of its own.

#include "passes/gradients/Adjoints.h"

using namespace mlir;

namespace sphere {
namespace {

/// A source with more readers has them added in groups of this many, and then the groups.
constexpr size_t kMaxTerms = 4;

/// Neighbouring sources with equally many readers. Each reader is a run of as many positions.
struct Stretch {
  int64_t count;
  SmallVector<IndexRun, 2> readers;
};

std::vector<Stretch> findReaders(const IndexRuns &runs, int64_t extent) {
  // Sources that are neighbours, and the positions that read them in that order.
  std::vector<std::pair<Interval, IndexRun>> pieces;
  int64_t position = 0;
  for (const IndexRun &run : runs.get()) {
    if (run.step == 1)
      pieces.push_back({{run.start, run.getLast() + 1}, {position, 1, run.count}});
    else if (run.step == -1)
      pieces.push_back({{run.getLast(), run.start + 1}, {position + run.count - 1, -1, run.count}});
    else if (!run.fills())
      for (int64_t i = 0, source = run.start; i < run.count; ++i, source += run.step)
        pieces.push_back({{source, source + 1}, {position + i, 1, 1}});
    position += run.count;
  }
  // The longest come first, so that the first gather is mostly a plain copy.
  std::ranges::sort(pieces, {},
                    [](auto &piece) { return std::pair(-piece.first.size(), piece.second.start); });

  Shape cuts = {0, extent};
  for (Interval sources : llvm::make_first_range(pieces))
    cuts.append({sources.begin, sources.end});
  llvm::sort(cuts);
  cuts.erase(llvm::unique(cuts), cuts.end());
  std::vector<Stretch> stretches;
  for (size_t i = 1; i < cuts.size(); ++i)
    stretches.push_back({cuts[i] - cuts[i - 1], {}});
  for (auto [sources, reader] : pieces)
    for (size_t i = llvm::lower_bound(cuts, sources.begin) - cuts.begin(); cuts[i] < sources.end;
         ++i)
      stretches[i].readers.push_back({reader.start + (cuts[i] - sources.begin) * reader.step,
                                      reader.step, stretches[i].count});
  return stretches;
}

size_t countMostReaders(ArrayRef<Stretch> stretches) {
  return std::ranges::max(llvm::map_to_vector(stretches, [](auto &s) { return s.readers.size(); }));
}

/// Returns the groups, and makes their sums the readers of `stretches`.
std::vector<Stretch> groupReaders(std::vector<Stretch> &stretches) {
  std::vector<Stretch> groups;
  int64_t position = 0;
  for (Stretch &stretch : stretches) {
    auto readers = std::exchange(stretch.readers, {});
    for (size_t i = 0; i < readers.size(); i += kMaxTerms, position += stretch.count) {
      groups.push_back({stretch.count, {}});
      groups.back().readers.assign(ArrayRef(readers).drop_front(i).take_front(kMaxTerms));
      stretch.readers.push_back({position, 1, stretch.count});
    }
  }
  return groups;
}

Value addReaders(PrimitiveBuilder &builder, Value input, int64_t axis, ArrayRef<Stretch> stretches,
                 std::optional<int64_t> shift) {
  SmallVector<Value> terms;
  for (size_t i = 0, count = std::max<size_t>(1, countMostReaders(stretches)); i < count; ++i) {
    IndexRuns runs;
    for (const Stretch &stretch : stretches)
      runs.append(i < stretch.readers.size() ? stretch.readers[i]
                                             : IndexRun{IndexRun::kFill, 0, stretch.count});
    terms.push_back(builder.gather(input, axis, runs, shift));
  }
  return addAll(builder, terms);
}

/// Elements that stayed on their ranks do so on the way back.
std::optional<int64_t> reverseShift(GatherOp op) {
  if (auto listed = dyn_cast<RunsAttr>(op.getIndices()); listed && listed.getShift())
    return -*listed.getShift();
  IndexRuns runs = op.getRuns();
  IndexRun first = runs.get().front();
  return runs.isRange() && first.step == 1 ? std::optional(first.start) : std::nullopt;
}

} // namespace

Value scatterBack(PrimitiveBuilder &builder, GatherOp op, Value cotangent) {
  auto axis = int64_t(op.getAxis());
  std::vector<Stretch> stretches = findReaders(op.getRuns(), getShape(op.getInput())[axis]);
  std::optional<int64_t> shift = reverseShift(op);
  while (countMostReaders(stretches) > kMaxTerms) {
    shift.reset();
    cotangent = addReaders(builder, cotangent, axis, groupReaders(stretches), shift);
  }
  return addReaders(builder, cotangent, axis, stretches, shift);
}

} // namespace sphere
