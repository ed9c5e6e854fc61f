#include "codegen/cpu/transforms/WignerSides.h"

#include "dialect/analysis/Graph.h"

using namespace mlir;
using mlir::arith::CmpIPredicate;

namespace sphere::cpu {

WignerSides::WignerSides(Builder &b, WignerOp op, const tables::WignerTable &table,
                         const Indices &origin, ArrayRef<int64_t> extents)
    : b(b), table(table), element(getElementType(op)), lanes(b.getLanes()),
      adjoint(op.getAdjoint()), ringsPerParity(table.countRingBlocks() * table.panelRings), op(op),
      batch(extents.take_front(op.getBatchRank())), rowCount(op.getRows() ? extents.end()[-3] : 1),
      orderCount(extents.back()), vectors(divideUp(orderCount, lanes)),
      firstRow(op.getRows() ? origin.end()[-3] : 0), firstOrder(origin.back()) {
  if (rowCount == op.getRowCount() && tables::isSymmetric(table.grid) &&
      2 * op.getFirstRow() + (rowCount - 1) * op.getRowStep() == 0)
    sharingRows = rowCount / 2;
  columns = (sharingRows > 0 ? 4 : 2) * product(batch);
  blockColumns = table.pairsDegrees ? 2 : std::min<int64_t>(columns, 4);
  rings = allocate(table.getParities() * ringsPerParity);
  // The entry before the first degree of a strip stands for all below it.
  degrees = allocate(1 + table.degrees + table.getPanelSpan());
  degrees.base = degrees.base + degrees.entryStride;
  header = b.addTable({table, toElementType(element)}, b.getI64Type());
  std::vector<double> alternating(lanes + 1, 1);
  for (int64_t i = 1; i <= lanes; i += 2)
    alternating[i] = -1;
  signs = b.addConstants(alternating, element);
}

WignerSides::Side WignerSides::allocate(int64_t entries) {
  Side side{{}, blockColumns * lanes, (entries | 1) * blockColumns * lanes, 0};
  side.stripStride = (countColumnBlocks() | 1) * side.blockStride;
  side.base = b.allocate(element, (rowCount - sharingRows) * vectors * side.stripStride);
  return side;
}

//===- Places and signs -----------------------------------------------------------------------===//

WignerSides::Place WignerSides::findPlace(const Indices &indices) {
  Index field;
  for (auto [index, extent] : llvm::zip(indices, batch))
    field = field * extent + index;
  Index row = op.getRows() ? indices[batch.size() + 1] : 0;
  if (sharingRows > 0)
    field = field * 2 + b.choose(isMirrored(row), 1, 0);
  return {indices[batch.size()], row, field * 2 + indices.back()};
}

Index WignerSides::getSlot(Index row) {
  if (sharingRows == 0)
    return row;
  return b.choose(isMirrored(row), Index(rowCount - 1) - row, row) - sharingRows;
}

/// Of the first vector.
Pointer WignerSides::locate(const Side &side, const Place &at) {
  return side.base + (getSlot(at.row) * (vectors * side.stripStride) +
                      at.column / blockColumns * side.blockStride + at.entry * side.entryStride +
                      at.column % blockColumns * lanes);
}

Index WignerSides::getSizeOfOrder(Index row) {
  Index m = getOrderOfRow(row);
  return Index(0) - b.minimum(m, Index(0) - m);
}

/// In the table's header, for the first vector.
Pointer WignerSides::findEntry(Index row) {
  Index m = isMirrored(row) ? getSizeOfOrder(row) : getOrderOfRow(row);
  Index tile = (firstOrder + (orderCount - 1)) / orderCount;
  return header + ((m - table.rows.begin) * table.getStripsPerRow() + tile * vectors) *
                      table.getEntryLength();
}

/// d^l_{−m,n}(θ) = (−1)^(l + n) d^l_mn(π − θ). Null if no row is mirrored.
Value WignerSides::isMirrored(Index row) {
  if (op.getFirstRow() >= 0 || !tables::isSymmetric(table.grid))
    return {};
  return b.compare(CmpIPredicate::slt, getOrderOfRow(row), 0);
}

Value WignerSides::loadOrderSigns() {
  return b.load(signs + (firstOrder + int64_t(op.getFirstOrder())) % 2);
}

/// The first parity is that of the even degrees, or with pairs that of the even functions.
Value WignerSides::loadSouthernSigns() {
  return table.pairsDegrees ? b.splat(element, 1) : loadOrderSigns();
}

/// The sign of a mirrored row at a degree or, for the rings, also its place. Null if there is none.
Value WignerSides::mirror(Place &at, bool isRing) {
  Value mirrored = isMirrored(at.row);
  if (!mirrored)
    return {};
  Value sign = isRing ? loadOrderSigns() : b.loadSplat(signs + at.entry % 2);
  if (isRing)
    at.entry = b.choose(mirrored, Index(table.grid.nlat - 1) - at.entry, at.entry);
  return arith::SelectOp::create(b, mirrored, sign, b.splat(element, 1));
}

/// The sides may lie in the far cache, and consecutive accesses are too far apart for the processor
/// to follow. Mirrored rows go through their rings backwards.
void WignerSides::prefetchNextEntry(const Side &side, Pointer at) {
  constexpr int64_t kVectorsAhead = 32;
  int64_t distance = divideUp(kVectorsAhead, 2 * rowCount * vectors) * side.entryStride;
  b.prefetch(at + distance, 1);
  if (op.getFirstRow() < 0 && side.base.base == rings.base.base)
    b.prefetch(at + -distance, 1);
}

//===- The operand ----------------------------------------------------------------------------===//

void WignerSides::clear(const Side &side, Pointer first, int64_t strips, int64_t entries) {
  b.loopOver({strips, countColumnBlocks(), entries}, [&](const Indices &at) {
    Pointer to =
        first + (at[0] * side.stripStride + at[1] * side.blockStride + at[2] * side.entryStride);
    for (int64_t column = 0; column < blockColumns; ++column)
      b.store(b.splat(element, 0), to + column * lanes);
  });
}

void WignerSides::loopOverRows(const RingReader &source, Index firstEntry, int64_t endEntry,
                               function_ref<void(const Row &, Place)> body) {
  b.loopOver(batch, [&](const Indices &field) {
    b.loop(firstEntry, endEntry, [&](Index entry) {
      // The last three axes start with the rows, or else with the entries.
      Indices outer = field;
      outer.append(op.getRows() ? 1 : 0, entry);
      Rows rows = source(outer);
      b.loop(0, rowCount, [&](Index row) {
        auto visitPlanes = [&] {
          for (int64_t plane = 0; plane < 2; ++plane) {
            Indices inner = {op.getRows() ? row : entry, plane};
            body(rows(inner), findPlace(llvm::to_vector(llvm::concat<Index>(outer, inner))));
          }
        };
        // A strip starts at the even degree at or below |m|.
        if (adjoint && op.getRows())
          b.when(b.compare(CmpIPredicate::sge, entry + 1,
                           b.minimum(getSizeOfOrder(row), table.degrees)),
                 visitPlanes);
        else
          visitPlanes();
      });
    });
  });
}

/// Lanes past the last order are zeroed, since what they hold may be slow to compute on.
Value WignerSides::readVector(const Row &row, Index column, int64_t count) {
  Value value = row({column, count});
  return count == lanes ? value
                        : arith::SelectOp::create(b, b.getMask(count), value, b.splat(element, 0));
}

Value WignerSides::getValidOrders(const Place &at, Index column) {
  Index room = at.entry - (firstOrder + column + int64_t(op.getFirstOrder()));
  if (op.getRows())
    room = b.choose(b.compare(CmpIPredicate::slt, at.entry, getSizeOfOrder(at.row)), -1, room);
  Value limit = b.splat(arith::TruncIOp::create(b, b.getI32Type(), b.toValue(room)));
  return arith::CmpIOp::create(b, CmpIPredicate::sle, b.load(b.addIndices(countUp(0, lanes))),
                               limit);
}

void WignerSides::packRow(const Row &row, Place at) {
  const Side &side = adjoint ? degrees : rings;
  Value sign = mirror(at, !adjoint);
  Pointer to = locate(side, at);
  b.loopInBlocks(orderCount, lanes, [&](Index column, int64_t count) {
    Value value = readVector(row, column, count);
    // Orders above the degree are ignored, whatever they hold.
    if (adjoint)
      value = arith::SelectOp::create(b, getValidOrders(at, column), value, b.splat(element, 0));
    prefetchNextEntry(side, toVector(side, to, column));
    b.store(sign ? b.mul(value, sign) : value, toVector(side, to, column));
  });
}

/// Even degrees see the sum of two mirrored rings at even orders and their difference at odd ones;
/// odd degrees see the opposite. The rings go from north to south, as they lie in memory.
void WignerSides::packFoldedRings(const RingReader &source) {
  int64_t odd = ringsPerParity * rings.entryStride;
  loopOverRows(source, 0, table.grid.nlat, [&](const Row &row, Place at) {
    b.when(b.compare(CmpIPredicate::slt, at.entry, table.getRingCount()), [&] {
      Pointer first = locate(rings, at);
      b.loopInBlocks(orderCount, lanes, [&](Index column, int64_t count) {
        Value north = readVector(row, column, count);
        Pointer to = toVector(rings, first, column);
        prefetchNextEntry(rings, to);
        prefetchNextEntry(rings, to + odd);
        b.store(north, to);
        // The equator has no mirror image to complete it.
        if (table.grid.nlat % 2 != 0)
          b.store(north, to + odd);
      });
    });
    b.when(b.compare(CmpIPredicate::sge, at.entry, table.getRingCount()), [&] {
      Pointer first = locate(rings, {Index(table.grid.nlat - 1) - at.entry, at.row, at.column});
      Value sign = loadSouthernSigns();
      b.loopInBlocks(orderCount, lanes, [&](Index column, int64_t count) {
        Value south = b.mul(readVector(row, column, count), sign);
        Pointer to = toVector(rings, first, column);
        Value north = b.load(to);
        b.store(b.add(north, south), to);
        b.store(b.sub(north, south), to + odd);
      });
    });
  });
}

void WignerSides::pack(const RingReader &source) {
  b.outline("pack", [&] {
    const Side &side = adjoint ? degrees : rings;
    int64_t entries = adjoint ? table.degrees : table.getRingCount();
    int64_t padding = adjoint ? table.getPanelSpan() : ringsPerParity - entries;
    for (int64_t parity = 0; parity < (adjoint ? 1 : table.getParities()); ++parity)
      clear(side, side.base + (parity * ringsPerParity + entries) * side.entryStride,
            (rowCount - sharingRows) * vectors, padding);
    // The row m = 0 has no mirror image to fill its slot.
    if (sharingRows > 0 && rowCount % 2 != 0)
      clear(side, side.base, vectors, entries);
    if (!adjoint && table.folds())
      return packFoldedRings(source);
    Index lowest = b.minimum(firstOrder + int64_t(op.getFirstOrder()), table.degrees) / 2 * 2;
    loopOverRows(source, adjoint ? lowest : 0, entries,
                 [&](const Row &row, Place at) { packRow(row, at); });
  });
}

//===- The result -----------------------------------------------------------------------------===//

void WignerSides::forEachStrip(function_ref<void(const Strip &)> body) {
  using tables::WignerTable;
  b.loopOver({rowCount - sharingRows, vectors}, [&](const Indices &at) {
    Pointer entry = findEntry(at[0] + sharingRows) + at[1] * table.getEntryLength();
    Pointer data{header.base, table.recurs ? b.getF64Type() : element};
    data = data + b.loadIndex(entry + WignerTable::kData) / getElementBytes(data.element);
    Index position = at[0] * vectors + at[1];
    Strip strip{entry, data, rings.base + position * rings.stripStride,
                degrees.base + position * degrees.stripStride,
                b.loadIndex(entry + WignerTable::kFirstDegree)};
    if (!adjoint)
      clear(degrees, strip.degrees + (strip.firstDegree - 1) * degrees.entryStride, 1, 1);
    body(strip);
  });
}

Row WignerSides::readFoldedRing(Place at) {
  Value isSouth = b.compare(CmpIPredicate::sge, at.entry, table.getRingCount());
  at.entry = b.choose(isSouth, Index(table.grid.nlat - 1) - at.entry, at.entry);
  Value one = b.splat(element, 1);
  Value evenSign = arith::SelectOp::create(b, isSouth, loadSouthernSigns(), one);
  Value oddSign = arith::SelectOp::create(b, isSouth, b.neg(evenSign), one);
  return [self = *this, evenSign, oddSign, first = locate(rings, at)](Lanes lanes) mutable {
    Builder &b = self.b;
    Pointer even = self.toVector(self.rings, first, lanes.column);
    Pointer odd = even + self.ringsPerParity * self.rings.entryStride;
    self.prefetchNextEntry(self.rings, even);
    self.prefetchNextEntry(self.rings, odd);
    return b.fma(b.load(even), evenSign, b.mul(b.load(odd), oddSign));
  };
}

Row WignerSides::readResult(const Indices &indices) {
  Place at = findPlace(indices);
  if (adjoint && table.folds())
    return readFoldedRing(at);
  const Side &side = adjoint ? rings : degrees;
  Value sign = mirror(at, adjoint);
  return [self = *this, side, sign, first = locate(side, at), header = findEntry(at.row),
          entry = at.entry](Lanes lanes) mutable {
    Builder &b = self.b;
    Pointer from = self.toVector(side, first, lanes.column);
    if (!self.adjoint) {
      Index firstDegree =
          b.loadIndex(header + (lanes.column / self.lanes * self.table.getEntryLength() +
                                tables::WignerTable::kFirstDegree));
      from = from + b.minimum(entry + 1 - firstDegree, 0) * -side.entryStride;
    }
    self.prefetchNextEntry(side, from);
    Value value = b.load(from);
    return sign ? b.mul(value, sign) : value;
  };
}

} // namespace sphere::cpu
