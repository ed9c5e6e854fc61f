#include "codegen/cpu/builder/Transpose.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

/// Axes that together run through consecutive elements of a block, the slowest first.
struct Run {
  [[nodiscard]] int64_t getLength() const { return product(extents); }

  /// Takes the axis that continues it from `free`, where its extent becomes 1.
  bool grow(const Memory &memory, Shape &free) {
    for (auto [axis, extent] : llvm::enumerate(free)) {
      if (extent > 1 && memory.strides[axis] == getLength()) {
        axes.insert(axes.begin(), int64_t(axis));
        extents.insert(extents.begin(), std::exchange(extent, 1));
        return true;
      }
    }
    return false;
  }

  /// How far an entry of the run is from its first, in another block.
  [[nodiscard]] Index findOffset(const Memory &other, Index entry) const {
    Index offset;
    for (auto [axis, index] : llvm::zip(axes, Builder::split(entry, extents)))
      offset = offset + index * other.strides[axis];
    return offset;
  }

  Shape axes, extents;
};

/// Covers `extent` with blocks of `size`, of which the last may overlap the one before.
void loopOverlapping(Builder &b, int64_t extent, int64_t size, function_ref<void(Index)> body) {
  b.loop(0, divideUp(extent, size),
         [&](Index block) { body(b.minimum(block * size, extent - size)); });
}

/// For a block of which one side is short runs in a large tensor. The innermost loop takes the
/// shortest steps through that tensor, and asks for the lines of a later square on both sides.
void copyScattered(Builder &b, const Memory &source, const Memory &destination, const Memory &far,
                   Shape counts, const Run &read, const Run &written) {
  constexpr int64_t kSquaresAhead = 3;
  int64_t lanes = b.getLanes();
  Shape steps = far.strides;
  for (const Run *run : {&read, &written}) {
    counts.push_back(divideUp(run->getLength(), lanes));
    steps.push_back(far.strides[run->axes.back()]);
  }
  Shape order = countUp(0, std::ssize(counts));
  llvm::sort(order, [&](int64_t x, int64_t y) {
    return std::tuple(counts[x] <= kSquaresAhead, steps[x], y) >
           std::tuple(counts[y] <= kSquaresAhead, steps[y], x);
  });
  auto locate = [&](Indices at) {
    Index column = b.minimum(at.pop_back_val() * lanes, written.getLength() - lanes);
    Index first = b.minimum(at.pop_back_val() * lanes, read.getLength() - lanes);
    SmallVector<Pointer> from;
    SmallVector<Pointer> to;
    for (int64_t i = 0; i < lanes; ++i) {
      from.push_back(source.getRow(at) + (first + written.findOffset(source, column + i)));
      to.push_back(destination.getRow(at) + (column + read.findOffset(destination, first + i)));
    }
    return std::pair(from, to);
  };
  b.loopOver(llvm::map_to_vector(order, [&](int64_t loop) { return counts[loop]; }),
             [&](const Indices &nested) {
               Indices at(order.size());
               for (auto [loop, index] : llvm::zip(order, nested))
                 at[loop] = index;
               auto [from, to] = locate(at);
               at[order.back()] = at[order.back()] + kSquaresAhead;
               auto [laterFrom, laterTo] = locate(at);
               for (Pointer line : llvm::concat<Pointer>(laterFrom, laterTo))
                 b.prefetch(line, 1);
               Values square =
                   llvm::map_to_vector(from, [&](Pointer line) { return b.load(line); });
               for (auto [vector, line] : llvm::zip(b.transpose(square), to))
                 b.store(vector, line);
             });
}

} // namespace

// A few runs of the destination are written in order. The source jumps, so its next lines are asked
// for.
bool copyTransposed(Builder &b, const Memory &source, const Memory &destination,
                    const Memory *far) {
  int64_t lanes = b.getLanes();
  Shape others = source.extents;
  Run read;
  Run written;
  while (written.getLength() < lanes && written.grow(destination, others)) {
  }
  while (read.getLength() < lanes && read.grow(source, others)) {
  }
  if (std::min(read.getLength(), written.getLength()) < lanes)
    return false;
  b.outline("transpose", [&] {
    if (far)
      return copyScattered(b, source, destination, *far, others, read, written);
    b.loopOver(others, [&](const Indices &at) {
      loopOverlapping(b, read.getLength(), lanes, [&](Index first) {
        auto rows = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t i) {
          return destination.getRow(at) + read.findOffset(destination, first + i);
        });
        Pointer start = source.getRow(at) + first;
        loopOverlapping(b, written.getLength(), lanes, [&](Index column) {
          Values square = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t i) {
            Pointer from = start + written.findOffset(source, column + i);
            b.prefetch(from + 2 * lanes, 1);
            Type to = destination.base.element;
            return isNarrow(to) && to != from.element ? b.round(b.load(from), to) : b.load(from);
          });
          for (auto [vector, row] : llvm::zip(b.transpose(square), rows))
            b.store(vector, row + column);
        });
      });
    });
  });
  return true;
}

} // namespace sphere::cpu
