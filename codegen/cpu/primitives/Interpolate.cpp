// The sources of neighbouring points follow no pattern that a vector could load. So the code is
// scalar, and several fields share each entry of the matrix.

#include "codegen/cpu/primitives/Interpolate.h"

#include "dialect/analysis/Graph.h"

using namespace mlir;

namespace sphere::cpu {

void emitInterpolation(Builder &b, InterpolateOp op, const Memory &source, Index first,
                       const Memory &destination) {
  constexpr int64_t kFieldsTogether = 4;
  Type element = getElementType(op);
  tables::InterpolationTable table = op.getTable();
  Pointer starts = b.addTable({table, toElementType(element)}, b.getI32Type());
  Pointer weights =
      Pointer{starts.base, element} + table.getHeaderBytes() / getElementBytes(element);
  int64_t wordsInValue = getElementBytes(element) / 4;
  Pointer columns = starts + (table.getHeaderBytes() / 4 + wordsInValue);
  ArrayRef<int64_t> extents = destination.getRowExtents();

  auto computeFields = [&](Index firstField, int64_t count) {
    SmallVector<Pointer> from;
    SmallVector<Pointer> to;
    for (int64_t i = 0; i < count; ++i) {
      from.push_back(source.getRow(Builder::split(firstField + i, extents)));
      to.push_back(destination.getRow(Builder::split(firstField + i, extents)));
    }
    Value zero = arith::ConstantOp::create(b, b.getFloatAttr(element, 0));
    // The padding of scratch is computed on, and is cleared here as an empty row.
    b.loop(0, destination.paddedColumns, [&](Index point) {
      auto findStart = [&](Index row) {
        return b.loadIndex(starts + (first + b.minimum(row, destination.getColumns())));
      };
      Values sums = b.loop(findStart(point), findStart(point + 1), Values(count, zero),
                           [&](Index entry, Values before) {
                             Value weight = b.loadScalar(weights + entry * 2);
                             Index column = b.loadIndex(columns + entry * (2 * wordsInValue)) *
                                            source.strides.back();
                             for (auto [sum, row] : llvm::zip(before, from))
                               sum = b.add(sum, b.mul(weight, b.loadScalar(row + column)));
                             return before;
                           });
      for (auto [sum, row] : llvm::zip(sums, to))
        b.storeScalar(sum, row + point * destination.strides.back());
    });
  };
  b.outline("interpolate",
            [&] { b.loopInBlocks(product(extents), kFieldsTogether, computeFields); });
}

} // namespace sphere::cpu
