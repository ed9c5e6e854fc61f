// A few runs, as a pad has, are followed by arithmetic, whatever their length. Other indices are
// listed in the kernel.

#include "codegen/cpu/primitives/Gather.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

// Where the indices of one vector lie within a vector's length of each other, as they do when a
// field is refined, one load and one permutation replace a load for each lane.
Rows gatherColumns(Builder &b, const Memory &source, std::vector<int64_t> indices, Index first) {
  int64_t width = b.getLanes();
  indices.resize(roundUp(std::ssize(indices), width) + width, indices.back());
  // An entry that is filled loads what its neighbour does.
  int64_t near = *std::ranges::find_if(indices, [](int64_t index) { return index >= 0; });
  for (int64_t &index : indices)
    near = index = index < 0 ? near : index;
  std::vector<int64_t> windows;
  std::vector<int64_t> inWindow;
  for (size_t i = 0; i < indices.size(); i += width) {
    auto [low, high] = std::ranges::minmax(ArrayRef(indices).slice(i, width));
    int64_t start = std::min(low, source.paddedColumns - width);
    bool fits = start >= 0 && high < start + width && source.strides.back() == 1;
    windows.push_back(fits ? start : -1);
    for (int64_t index : ArrayRef(indices).slice(i, width))
      inWindow.push_back(fits ? index - start : 0);
  }
  Pointer indexTable = b.addIndices(indices) + first;
  Pointer windowTable = b.addIndices(windows);
  Pointer laneTable = b.addIndices(inWindow);
  bool anyFits = !first.value && first.constant == 0 &&
                 llvm::any_of(windows, [](int64_t start) { return start >= 0; });

  return [=, &b](const Indices &rowIndices) -> Row {
    return [=, &b, row = source.getRow(rowIndices)](Lanes lanes) {
      auto loadEach = [&] {
        Pointer entries = indexTable + lanes.column;
        return buildVector(b, width, [&](int64_t i) {
          return b.loadScalar(row + b.loadIndex(entries + i) * source.strides.back());
        });
      };
      if (!anyFits)
        return loadEach();
      Index start = b.loadIndex(windowTable + lanes.column / width);
      auto permute = [&] {
        Value window = b.load(row + start);
        Value picks = b.load(laneTable + lanes.column);
        return buildVector(b, width, [&](int64_t i) -> Value {
          return LLVM::ExtractElementOp::create(b, window, vector::ExtractOp::create(b, picks, i));
        });
      };
      return b.branch(b.compare(arith::CmpIPredicate::sge, start, 0), permute, loadEach);
    };
  };
}

/// Puts the fill value in the lanes of `gathered` that read nothing.
Rows fillColumns(Builder &b, GatherOp op, const Rows &gathered, Index first) {
  std::vector<double> flags;
  for (int64_t index : op.getRuns().list())
    flags.push_back(double(index < 0));
  flags.resize(flags.size() + b.getLanes());
  Type element = getElementType(op);
  Pointer table = b.addConstants(flags, widen(element)) + first;
  return [=, &b, fill = op.getFill().convertToDouble()](const Indices &indices) -> Row {
    return [=, &b, row = gathered(indices)](Lanes lanes) -> Value {
      Value isFilled = arith::CmpFOp::create(b, arith::CmpFPredicate::OGT,
                                             b.load(table + lanes.column), b.splat(element, 0));
      return arith::SelectOp::create(b, isFilled, b.splat(element, fill), row(lanes));
    };
  };
}

/// The index at `position` of the result; negative where it is filled.
Index follow(Builder &b, const IndexRuns &runs, Index position) {
  Index index;
  int64_t first = 0;
  for (const IndexRun &run : runs.get()) {
    Index inRun = (position - first) * run.step + run.start;
    index = first == 0
                ? inRun
                : b.choose(b.compare(arith::CmpIPredicate::slt, position, first), index, inRun);
    first += run.count;
  }
  return index;
}

/// Puts the fill value in place of what is loaded for a negative index.
class Filler {
public:
  Filler(Builder &b, GatherOp op, const IndexRuns &runs, Index index) : b(b), index(index) {
    if (!runs.hasFill())
      return;
    isFilled = b.compare(arith::CmpIPredicate::slt, index, 0);
    this->index = b.choose(isFilled, 0, index);
    fill = b.splat(getElementType(op), op.getFill().convertToDouble());
  }

  /// One that is safe to load from.
  [[nodiscard]] Index getIndex() const { return index; }

  Value apply(Value loaded) const {
    if (!isFilled)
      return loaded;
    Value other =
        isa<VectorType>(loaded.getType()) ? fill : b.createOrFold<vector::ExtractOp>(fill, 0);
    return arith::SelectOp::create(b, isFilled, other, loaded);
  }

private:
  Builder &b;
  Index index;
  Value isFilled, fill;
};

/// A vector that lies within the longest contiguous run is one load.
Rows followColumns(Builder &b, GatherOp op, const Memory &source, Index first) {
  IndexRuns runs = op.getRuns();
  Interval longest;
  int64_t shift = 0;
  int64_t begin = 0;
  for (const IndexRun &run : runs.get()) {
    if (run.step == 1 && run.count > longest.size() && source.strides.back() == 1) {
      longest = {begin, begin + run.count};
      shift = run.start - begin;
    }
    begin += run.count;
  }
  return [=, &b](const Indices &indices) -> Row {
    return [=, &b, row = source.getRow(indices)](Lanes lanes) {
      Index column = first + lanes.column;
      auto loadEach = [&] {
        return buildVector(b, lanes.count, [&](int64_t i) {
          Filler filler(b, op, runs, follow(b, runs, column + i));
          return filler.apply(b.loadScalar(row + filler.getIndex() * source.strides.back()));
        });
      };
      if (longest.size() < b.getLanes())
        return loadEach();
      Value isInside = b.compare(arith::CmpIPredicate::ule, column - longest.begin,
                                 longest.size() - b.getLanes());
      return b.branch(isInside, [&] { return b.load(row + (column + shift)); }, loadEach);
    };
  };
}

} // namespace

Rows readGathered(Builder &b, GatherOp op, const Memory &source, Index first) {
  IndexRuns runs = op.getRuns();
  bool isListed = op.listsIndices();
  auto axis = int64_t(op.getAxis());
  if (axis + 1 == getRank(op)) {
    if (!isListed)
      return followColumns(b, op, source, first);
    Rows gathered = gatherColumns(b, source, runs.list(), first);
    return runs.hasFill() ? fillColumns(b, op, gathered, first) : gathered;
  }
  return [=, &b](Indices indices) -> Row {
    Index position = first + indices[axis];
    Filler filler(b, op, runs,
                  isListed ? b.lookUp(runs.list(), position) : follow(b, runs, position));
    indices[axis] = filler.getIndex();
    return [filler, row = readRows(b, source)(indices)](Lanes lanes) {
      return filler.apply(row(lanes));
    };
  };
}

} // namespace sphere::cpu
