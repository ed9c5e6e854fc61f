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

} // namespace

// A few runs of the destination are written in order. The source jumps, so its next lines are asked
// for.
bool copyTransposed(Builder &b, const Memory &source, const Memory &destination) {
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
