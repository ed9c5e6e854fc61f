#include "codegen/cpu/builder/Memory.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

Shape getStrides(ArrayRef<int64_t> extents, int64_t rowStride) {
  Shape strides(extents.size(), 1);
  for (size_t axis = extents.size() - 1; axis-- > 0; rowStride *= extents[axis])
    strides[axis] = rowStride;
  return strides;
}

void prefetchLaterRow(Builder &b, const Memory &memory, Pointer row) {
  constexpr int64_t kRowsAhead = 16;
  // One element more reaches the last line of a row that does not start on one.
  if (memory.laterRow != 0 && memory.strides.back() == 1)
    return b.prefetch(row + memory.laterRow, memory.getColumns() + 1);
  if (!memory.isScattered || memory.stripWidth != 0)
    return;
  // The rows of pairs are their two planes.
  int64_t step = memory.strides.size() > 2 && memory.strides.back() == 2 ? 2 : 1;
  b.prefetch(row + kRowsAhead / step * memory.strides.end()[-1 - step],
             step * memory.getColumns() + 1);
}

/// The second load starts one early, so that it ends with the last element that is wanted.
Value loadEveryOther(Builder &b, Pointer first) {
  int64_t lanes = b.getLanes();
  auto picks =
      llvm::map_to_vector(llvm::seq(lanes), [&](int64_t i) { return 2 * i + (2 * i >= lanes); });
  return vector::ShuffleOp::create(b, b.load(first), b.load(first + (lanes - 1)), picks);
}

} // namespace

void Lookahead::ask(Builder &b, Index position, int64_t length) const {
  if (runLength == 0)
    return b.prefetch(first + position, length);
  for (int64_t done = 0; done < length; done += b.getLanes()) {
    Index at = position + done;
    b.prefetch(first + (at + at / runLength * (runStride - runLength)), 1);
  }
}

Memory Memory::dense(Pointer base, ArrayRef<int64_t> extents) {
  return {base, Shape(extents), getStrides(extents, extents.back()), extents.back()};
}

Memory Memory::inStrips(Pointer base, ArrayRef<int64_t> shape, int64_t width, const Indices &origin,
                        ArrayRef<int64_t> extents) {
  Memory block{base,           Shape(extents), getStrides(shape, width),
               extents.back(), width,          product(shape.drop_back()) * width};
  block.base = block.getRow(ArrayRef(origin).drop_back()) +
               (origin.back() + (width - 1)) / width * block.stripStride;
  block.paddedColumns = roundUp(extents.back(), width);
  block.overlap = block.paddedColumns - extents.back();
  return block;
}

Memory Memory::allocateRows(Builder &b, Type element, ArrayRef<int64_t> extents, int64_t width) {
  int64_t padded = roundUp(extents.back(), width);
  // Rows that are a large power of two apart would compete for the same few cache sets.
  int64_t stride = padded * getElementBytes(element) % 1024 == 0 ? padded + 2 * width : padded;
  Pointer base = b.allocate(element, product(extents.drop_back()) * stride);
  return {base, Shape(extents), getStrides(extents, stride), padded, 0, 0, /*isScratch=*/true};
}

Memory Memory::allocateStrips(Builder &b, Type element, ArrayRef<int64_t> extents, int64_t width,
                              int64_t copies) {
  int64_t strips = divideUp(extents.back(), width);
  int64_t stripStride = product(extents.drop_back()) * width;
  if (stripStride * getElementBytes(element) % 1024 == 0)
    stripStride += 2 * width;
  Pointer base = b.allocate(element, copies * strips * stripStride);
  return {base,  Shape(extents), getStrides(extents, width), strips * width,
          width, stripStride,    /*isScratch=*/true};
}

Pointer Memory::getRow(ArrayRef<Index> indices) const {
  Index offset;
  for (auto [index, stride] : llvm::zip(indices, strides))
    offset = offset + index * stride;
  return base + offset;
}

Index Memory::getColumnOffset(Index column) const {
  if (stripWidth == 0)
    return column * strides.back();
  Index strip = column / stripWidth;
  return column + strip * (stripStride - stripWidth);
}

Memory Memory::slice(int64_t axis, Index start, int64_t count, int64_t step) const {
  Memory part = *this;
  part.base = base + start * strides[axis];
  part.extents[axis] = count;
  part.strides[axis] *= step;
  if (axis + 1 == std::ssize(extents))
    part.paddedColumns = count;
  part.isScratch = false;
  return part;
}

Memory Memory::select(ArrayRef<Index> indices) const {
  Memory part = *this;
  part.base = getRow(indices);
  part.extents = Shape(ArrayRef(extents).drop_front(indices.size()));
  part.strides = Shape(ArrayRef(strides).drop_front(indices.size()));
  return part;
}

Memory Memory::getStrip(Index strip, int64_t width) const {
  Memory part = getStrips(strip, 1, width);
  part.stripWidth = part.stripStride = 0;
  return part;
}

Memory Memory::getStrips(Index first, int64_t count, int64_t width) const {
  Memory part = *this;
  part.base = base + first * (stripWidth == 0 ? width : stripStride);
  part.extents.back() = part.paddedColumns = count * width;
  return part;
}

int64_t Memory::widen(const Builder &b, Lanes lanes) const {
  return roundUp(getColumns(), b.getLanes()) <= paddedColumns ? b.getLanes() : lanes.count;
}

Value buildVector(Builder &b, int64_t count, function_ref<Value(int64_t)> getLane) {
  Values lanes = llvm::map_to_vector(llvm::seq(count), getLane);
  lanes.resize(b.getLanes(), lanes.back());
  return vector::FromElementsOp::create(b, b.getVectorType(lanes.front().getType()), lanes);
}

Rows readRows(Builder &b, const Memory &source) {
  constexpr int64_t kVectorsAhead = 96;
  return [&b, source](const Indices &indices) -> Row {
    Pointer row = source.getRow(indices);
    prefetchLaterRow(b, source, row);
    int64_t stride = source.strides.back();
    if (stride == 0)
      return [value = b.loadSplat(row)](Lanes) { return value; };
    return [&b, source, row, stride](Lanes lanes) {
      Pointer first = row + source.getColumnOffset(lanes.column);
      if (source.isScattered && source.stripWidth != 0)
        b.prefetch(first + divideUp(kVectorsAhead, source.paddedColumns / source.stripWidth) *
                               source.stripWidth,
                   1);
      if (stride == 1)
        return b.load(first, source.widen(b, lanes));
      if (stride == 2 && lanes.count == b.getLanes())
        return loadEveryOther(b, first);
      return buildVector(b, lanes.count,
                         [&](int64_t i) { return b.loadScalar(first + i * stride); });
    };
  };
}

void copyRows(Builder &b, const Rows &source, const Memory &destination, bool isSlow) {
  int64_t width = b.getLanes();
  int64_t columns = destination.getColumns();
  int64_t ways = isSlow ? 6 : 1;
  // Short rows fill the turns together.
  Shape extents(destination.getRowExtents());
  auto inner =
      std::ranges::find_if(extents.rbegin(), extents.rend(), [](int64_t n) { return n > 1; });
  int64_t vectors = std::min(ways, divideUp(columns, width));
  int64_t innerRows = inner == extents.rend() ? 1 : std::exchange(*inner, 1);
  auto copySome = [&](Indices indices, Index firstRow, int64_t rowCount) {
    SmallVector<std::pair<Row, Pointer>> rows;
    for (int64_t i = 0; i < rowCount; ++i) {
      if (innerRows > 1)
        indices[extents.rend() - inner - 1] = firstRow + i;
      rows.emplace_back(source(indices), destination.getRow(indices));
      prefetchLaterRow(b, destination, rows.back().second);
    }
    b.loopInBlocks(columns, vectors * width, [&](Index first, int64_t count) {
      b.interleave(rowCount * divideUp(count, width), [&](int64_t i) {
        auto &[from, to] = rows[i % rowCount];
        int64_t offset = i / rowCount * width;
        Lanes lanes{first + offset, std::min(width, count - offset)};
        b.store(from(lanes), to + destination.getColumnOffset(lanes.column),
                destination.widen(b, lanes));
      });
    });
    // Padding is computed on, and what an earlier step left there could be slow denormals.
    for (Pointer to : llvm::make_second_range(rows))
      for (int64_t column = roundUp(columns, width); column < destination.paddedColumns;
           column += width)
        b.store(b.splat(to.element, 0), to + destination.getColumnOffset(column));
  };
  b.outline("map", [&] {
    b.loopOver(extents, [&](const Indices &indices) {
      b.loopInBlocks(innerRows, ways / vectors,
                     [&](Index row, int64_t count) { copySome(indices, row, count); });
    });
  });
}

bool holdsPairs(const Builder &b, const Memory &memory) {
  return memory.extents.size() >= 2 && memory.paddedColumns == 2 && memory.getColumns() == 2 &&
         memory.stripWidth == 0 && ArrayRef(memory.strides).take_back(2).equals({2, 1}) &&
         memory.extents.end()[-2] >= b.getLanes();
}

void copyPairs(Builder &b, const Rows &source, const Memory &destination) {
  int64_t width = b.getLanes();
  Memory planes = destination;
  std::swap(planes.extents.back(), planes.extents.end()[-2]);
  std::swap(planes.strides.back(), planes.strides.end()[-2]);
  b.outline("pairs", [&] {
    b.loopOver(planes.getRowExtents().drop_back(), [&](Indices indices) {
      Pointer to = planes.getRow(indices);
      prefetchLaterRow(b, planes, to);
      indices.push_back(0);
      Row first = source(indices);
      indices.back() = 1;
      Row second = source(indices);
      b.loopInBlocks(planes.getColumns(), width, [&](Index column, int64_t count) {
        Value real = first({column, count});
        Value imaginary = second({column, count});
        for (int64_t done = 0; done < 2 * count; done += width) {
          auto picks = llvm::map_to_vector(llvm::seq(done, done + width),
                                           [&](int64_t i) { return i / 2 + i % 2 * width; });
          b.store(vector::ShuffleOp::create(b, real, imaginary, picks), to + (column * 2 + done),
                  std::min(width, 2 * count - done));
        }
      });
    });
  });
}

} // namespace sphere::cpu
