#include "codegen/cpu/Transpose.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

/// The axes that together run through consecutive elements, the slowest first.
struct Run {
  explicit Run(const Memory &source) {
    for (bool grew = true; grew;) {
      grew = false;
      for (auto [axis, extent, stride] :
           llvm::enumerate(source.getRowExtents(), ArrayRef(source.strides).drop_back())) {
        if (extent > 1 && stride == product(extents)) {
          axes.insert(axes.begin(), int64_t(axis));
          extents.insert(extents.begin(), extent);
          grew = true;
        }
      }
    }
  }

  Shape axes, extents;
};

/// Covers `extent` with blocks of `size`, of which the last may overlap the one before.
void loopOverlapping(Builder &b, int64_t extent, int64_t size, function_ref<void(Index)> body) {
  b.loop(0, divideUp(extent, size),
         [&](Index block) { body(b.minimum(block * size, extent - size)); });
}

} // namespace

bool isTransposed(const Builder &b, const Memory &source) {
  return source.strides.back() > 1 && source.getColumns() >= b.getLanes() &&
         product(Run(source).extents) >= b.getLanes();
}

// A few rows of the destination are written in order. The source jumps, so its next lines are asked
// for.
void copyTransposed(Builder &b, const Memory &source, const Memory &destination) {
  int64_t lanes = b.getLanes();
  int64_t stride = source.strides.back();
  Run run(source);
  Shape others(source.getRowExtents());
  for (int64_t axis : run.axes)
    others[axis] = 1;
  auto findRow = [&](Indices at, Index inRun) {
    for (auto [axis, index] : llvm::zip(run.axes, Builder::split(inRun, run.extents)))
      at[axis] = index;
    return destination.getRow(at);
  };
  b.outline("transpose", [&] {
    b.loopOver(others, [&](const Indices &at) {
      loopOverlapping(b, product(run.extents), lanes, [&](Index first) {
        auto rows = llvm::map_to_vector(llvm::seq(lanes),
                                        [&](int64_t i) { return findRow(at, first + i); });
        loopOverlapping(b, source.getColumns(), lanes, [&](Index column) {
          Pointer from = source.getRow(at) + (first + column * stride);
          Values square = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t i) {
            b.prefetch(from + (i * stride + 2 * lanes), 1);
            return b.load(from + i * stride);
          });
          for (auto [vector, row] : llvm::zip(b.transpose(square), rows))
            b.store(vector, row + column);
        });
      });
    });
  });
}

} // namespace sphere::cpu
