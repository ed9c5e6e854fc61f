// The lanes are orders, so any number of fields fills them. For each vector of orders the transform
// is a matrix product between the rings and the degrees, with the planes of all fields as its
// columns. Both sides are kept in scratch with a few columns side by side, and the matrix passes
// through the first-level cache a panel at a time, from the table or from the recurrence.

#include "codegen/cpu/transforms/Wigner.h"

#include "codegen/cpu/builder/RegisterTile.h"
#include "dialect/analysis/Graph.h"

using namespace mlir;
using sphere::tables::WignerTable;

namespace sphere::cpu {
namespace {

using arith::CmpIPredicate;

/// Every height of a register tile divides this.
constexpr int64_t kPanelUnit = 12;

/// The rings or the degrees of all fields, as [row][vector][column block][entry][column][lane].
struct Side {
  Pointer base;
  int64_t entryStride, blockStride, stripStride;
};

class WignerEmitter {
public:
  WignerEmitter(Builder &b, WignerOp op, const Indices &origin, ArrayRef<int64_t> extents)
      : b(b), op(op), element(getElementType(op)), lanes(b.getLanes()), adjoint(op.getAdjoint()),
        batch(extents.take_front(op.getBatchRank())),
        rowCount(op.getRows() ? extents.end()[-3] : 1), orderCount(extents.back()),
        vectors(divideUp(orderCount, lanes)), columns(2 * product(batch)),
        blockColumns(std::min<int64_t>(columns, 4)), table(op.getTable(lanes, orderCount)),
        firstRow(op.getRows() ? origin.end()[-3] : 0), firstOrder(origin.back()) {
    int64_t registers = b.getTarget().getVectorRegisters();
    for (tileHeight = kPanelUnit;
         kPanelUnit % tileHeight != 0 ||
         (tileHeight + 1) * blockColumns + 1 > registers + int64_t(tileHeight < blockColumns);)
      --tileHeight;
    paddedRings = table.countRingBlocks() * table.panelRings;
    // A last register tile may overhang.
    ringsPerParity = roundUp(table.getRingCount(), tileHeight);
    rings = allocate(table.getParities() * ringsPerParity);
    degrees = allocate(table.degrees + table.getParities() * tileHeight);
    header = b.addTable({table, toElementType(element)}, b.getI64Type());
    std::vector<double> alternating(lanes + 1, 1);
    for (int64_t i = 1; i <= lanes; i += 2)
      alternating[i] = -1;
    signs = b.addConstants(alternating, element);
  }

  Rows emit(const Rows &source) {
    b.outline("pack", [&] { adjoint ? packDegrees(source) : packRings(source); });
    // Mirror images read the same functions, so they go together.
    Shape order = countUp(0, rowCount);
    if (rowCount == op.getRowCount())
      llvm::sort(order, [&](int64_t x, int64_t y) {
        auto key = [&](int64_t row) {
          return std::pair(std::abs(op.getFirstRow() + row * op.getRowStep()), row);
        };
        return key(x) < key(y);
      });
    b.loopOver({rowCount, vectors},
               [&](const Indices &at) { transformStrip(b.lookUp(order, at[0]), at[1]); });
    return [self = *this](const Indices &indices) mutable { return self.readResult(indices); };
  }

private:
  Side allocate(int64_t entries) {
    Side side{{}, blockColumns * lanes, (entries | 1) * blockColumns * lanes, 0};
    side.stripStride = (divideUp(columns, blockColumns) | 1) * side.blockStride;
    side.base = b.allocate(element, rowCount * vectors * side.stripStride);
    return side;
  }

  /// A row of the operand or the result, taken apart.
  struct Place {
    Index entry, row, column;
  };

  Place findPlace(const Indices &indices) {
    Index field;
    for (auto [index, extent] : llvm::zip(indices, batch))
      field = field * extent + index;
    return {indices[batch.size()], op.getRows() ? indices[batch.size() + 1] : 0,
            field * 2 + indices.back()};
  }

  /// Of the first vector.
  [[nodiscard]] Pointer locate(const Side &side, const Place &at) const {
    return side.base +
           (at.row * (vectors * side.stripStride) + at.column / blockColumns * side.blockStride +
            at.entry * side.entryStride + at.column % blockColumns * lanes);
  }

  [[nodiscard]] Pointer toVector(const Side &side, Pointer first, Index column) const {
    return first + column * (side.stripStride / lanes);
  }

  Index getOrderOfRow(Index row) { return (firstRow + row) * op.getRowStep() + op.getFirstRow(); }

  /// d^l_{−m,n}(θ) = (−1)^(l + n) d^l_mn(π − θ). Null if no row is mirrored.
  Value isMirrored(Index row) {
    if (op.getFirstRow() >= 0 || !tables::isSymmetric(table.grid))
      return {};
    return b.compare(CmpIPredicate::slt, getOrderOfRow(row), 0);
  }

  /// (−1)^n.
  Value loadOrderSigns() { return b.load(signs + (firstOrder + int64_t(op.getFirstOrder())) % 2); }

  /// The sign of a mirrored row at a degree or, for the rings, also its place. Null if there is
  /// none.
  Value mirror(Place &at, bool isRing) {
    Value mirrored = isMirrored(at.row);
    if (!mirrored)
      return {};
    Value sign = isRing ? loadOrderSigns() : b.loadSplat(signs + at.entry % 2);
    if (isRing)
      at.entry = b.choose(mirrored, Index(table.grid.nlat - 1) - at.entry, at.entry);
    return arith::SelectOp::create(b, mirrored, sign, b.splat(element, 1));
  }

  void loopOverRows(Index firstEntry, int64_t endEntry, function_ref<void(const Indices &)> body) {
    b.loopOver(batch, [&](const Indices &field) {
      b.loop(firstEntry, endEntry, [&](Index entry) {
        b.loop(0, rowCount, [&](Index row) {
          for (int64_t plane = 0; plane < 2; ++plane) {
            Indices indices = field;
            indices.push_back(entry);
            if (op.getRows())
              indices.push_back(row);
            indices.push_back(plane);
            body(indices);
          }
        });
      });
    });
  }

  /// With many rows, consecutive accesses are too far apart for the processor to follow. Mirrored
  /// rows go through their rings backwards.
  void prefetchNextEntry(const Side &side, Pointer at) const {
    for (int64_t step : {-1, 1})
      if (rowCount > 2)
        b.prefetch(at + step * side.entryStride, 1);
  }

  /// Lanes past the last order are zeroed, since what they hold may be slow to compute on.
  Value readVector(const Row &row, Index column, int64_t count) {
    Value value = row({column, count});
    return count == lanes
               ? value
               : arith::SelectOp::create(b, b.getMask(count), value, b.splat(element, 0));
  }

  void packRow(const Rows &source, const Indices &indices, const Side &side, bool isRing) {
    Place at = findPlace(indices);
    Value sign = mirror(at, isRing);
    Row row = source(indices);
    Pointer to = locate(side, at);
    b.loopInBlocks(orderCount, lanes, [&](Index column, int64_t count) {
      Value value = readVector(row, column, count);
      // Orders above the degree are ignored, whatever they hold.
      if (!isRing)
        value = arith::SelectOp::create(b, getValidOrders(at, column), value, b.splat(element, 0));
      prefetchNextEntry(side, toVector(side, to, column));
      b.store(sign ? b.mul(value, sign) : value, toVector(side, to, column));
    });
  }

  Value getValidOrders(const Place &at, Index column) {
    Index room = at.entry - (firstOrder + column + int64_t(op.getFirstOrder()));
    if (op.getRows()) {
      Index m = getOrderOfRow(at.row);
      Index size = Index(0) - b.minimum(m, Index(0) - m);
      room = b.choose(b.compare(CmpIPredicate::slt, at.entry, size), -1, room);
    }
    Value limit = b.splat(arith::TruncIOp::create(b, b.getI32Type(), b.toValue(room)));
    return arith::CmpIOp::create(b, CmpIPredicate::sle, b.load(b.addIndices(countUp(0, lanes))),
                                 limit);
  }

  void packDegrees(const Rows &source) {
    Index lowest = b.minimum(firstOrder + int64_t(op.getFirstOrder()), table.degrees) / 2 * 2;
    loopOverRows(lowest, table.degrees,
                 [&](const Indices &indices) { packRow(source, indices, degrees, false); });
  }

  /// Even degrees see the sum of two mirrored rings at even orders and their difference at odd
  /// ones; odd degrees see the opposite.
  void packRings(const Rows &source) {
    if (!table.folds()) {
      loopOverRows(0, table.grid.nlat,
                   [&](const Indices &indices) { packRow(source, indices, rings, true); });
      return;
    }
    // The rings go from north to south, as they lie in memory.
    int64_t odd = ringsPerParity * rings.entryStride;
    loopOverRows(0, table.grid.nlat, [&](const Indices &indices) {
      Place at = findPlace(indices);
      Row row = source(indices);
      b.when(b.compare(CmpIPredicate::slt, at.entry, table.getRingCount()), [&] {
        Pointer first = locate(rings, at);
        b.loopInBlocks(orderCount, lanes, [&](Index column, int64_t count) {
          Value north = readVector(row, column, count);
          Pointer to = toVector(rings, first, column);
          b.store(north, to);
          b.store(north, to + odd);
        });
      });
      b.when(b.compare(CmpIPredicate::sge, at.entry, table.getRingCount()), [&] {
        Pointer first = locate(rings, {Index(table.grid.nlat - 1) - at.entry, at.row, at.column});
        Value sign = loadOrderSigns();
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

  Row readResult(const Indices &indices) {
    Place at = findPlace(indices);
    const Side &side = adjoint ? rings : degrees;
    if (!adjoint || !table.folds()) {
      Value sign = mirror(at, adjoint);
      return [self = *this, side, sign, first = locate(side, at)](Lanes lanes) {
        Pointer at = self.toVector(side, first, lanes.column);
        self.prefetchNextEntry(side, at);
        Value value = self.b.load(at);
        return sign ? self.b.mul(value, sign) : value;
      };
    }
    Value isSouth = b.compare(CmpIPredicate::sge, at.entry, table.getRingCount());
    at.entry = b.choose(isSouth, Index(table.grid.nlat - 1) - at.entry, at.entry);
    Value one = b.splat(element, 1);
    Value evenSign = arith::SelectOp::create(b, isSouth, loadOrderSigns(), one);
    Value oddSign = arith::SelectOp::create(b, isSouth, b.neg(evenSign), one);
    return [self = *this, evenSign, oddSign, first = locate(rings, at)](Lanes lanes) {
      Builder &b = self.b;
      Pointer even = self.toVector(self.rings, first, lanes.column);
      return b.fma(b.load(even), evenSign,
                   b.mul(b.load(even + self.ringsPerParity * self.rings.entryStride), oddSign));
    };
  }

  /// The header entry and the data of one vector of orders, and its place on both sides.
  struct Strip {
    Pointer entry, data, rings, degrees;
    Index firstDegree;
  };

  Strip findStrip(Index row, Index vector) {
    Index m = getOrderOfRow(row);
    if (Value mirrored = isMirrored(row))
      m = b.choose(mirrored, Index(0) - m, m);
    Index tile = (firstOrder + (orderCount - 1)) / orderCount;
    Pointer entry =
        header + ((m - table.rows.begin) * table.getStripsPerRow() + tile * vectors + vector) *
                     table.getEntryLength();
    Pointer data{header.base, table.recurs ? b.getF64Type() : element};
    data = data + b.loadIndex(entry + WignerTable::kData) / getElementBytes(data.element);
    Index position = row * vectors + vector;
    return {entry, data, rings.base + position * rings.stripStride,
            degrees.base + position * degrees.stripStride,
            b.loadIndex(entry + WignerTable::kFirstDegree)};
  }

  void transformStrip(Index row, Index vector) {
    Strip strip = findStrip(row, vector);
    b.outline("clear", [&] {
      const Side &side = adjoint ? rings : degrees;
      b.unrolledLoop(divideUp(columns, blockColumns) * side.blockStride / lanes, 4, {},
                     [&](Index i, const Values &) {
                       b.store(b.splat(element, 0),
                               (adjoint ? strip.rings : strip.degrees) + i * lanes);
                       return Values();
                     });
    });
    Pointer states;
    if (table.recurs)
      states = copyStates(strip);
    if (table.recurs && adjoint)
      scaleDegrees(strip);
    int64_t panelLength = table.getPanelSpan() * table.panelRings * lanes;
    b.loop(0, b.loadIndex(strip.entry + WignerTable::kDegreeBlocks), [&](Index degreeBlock) {
      b.loop(0, table.countRingBlocks(), [&](Index ringBlock) {
        Index start = b.loadIndex(strip.entry + (ringBlock + WignerTable::kStarts));
        b.when(b.compare(CmpIPredicate::sle, start, degreeBlock), [&] {
          Pointer panels =
              table.recurs
                  ? b.allocate(element, panelLength)
                  : strip.data + (degreeBlock * table.countRingBlocks() + ringBlock) * panelLength;
          if (table.recurs)
            b.outline("recurrence", [&] { recur(strip, states, degreeBlock, ringBlock, panels); });
          b.outline("wigner", [&] { multiply(strip, degreeBlock, ringBlock, panels); });
        });
      });
    });
    if (table.recurs && !adjoint)
      scaleDegrees(strip);
  }

  void multiply(const Strip &strip, Index degreeBlock, Index ringBlock, Pointer panels) {
    int64_t parities = table.getParities();
    Index firstRing = ringBlock * table.panelRings;
    Index ringCount = b.minimum(Index(table.getRingCount()) - firstRing, table.panelRings);
    b.loop(0, parities, [&](Index parity) {
      Index firstDegree = strip.firstDegree + degreeBlock * table.getPanelSpan() + parity;
      Index degreeCount = b.minimum((Index(table.degrees + parities - 1) - firstDegree) / parities,
                                    table.panelDegrees);
      Operand ringSide{strip.rings + (parity * ringsPerParity + firstRing) * rings.entryStride,
                       rings.entryStride, rings.blockStride, lanes, ringCount};
      Operand degreeSide{strip.degrees + firstDegree * degrees.entryStride,
                         parities * degrees.entryStride, degrees.blockStride,
                         table.panelRings * lanes, degreeCount};
      Pointer panel = panels + parity * (table.panelDegrees * table.panelRings * lanes);
      multiplyPanel(panel, adjoint ? degreeSide : ringSide, adjoint ? ringSide : degreeSide);
    });
  }

  /// One side of the product with a panel.
  struct Operand {
    Pointer first;
    int64_t stride, blockStride, panelStride;
    Index count;
  };

  void multiplyPanel(Pointer panel, const Operand &in, const Operand &out) {
    Index tiles = (out.count + (tileHeight - 1)) / tileHeight;
    b.loopInBlocks(columns, blockColumns, [&](Index column, int64_t width) {
      Pointer inputs = in.first + column * (in.blockStride / blockColumns);
      b.loop(0, tiles, [&](Index tile) {
        if (!table.recurs)
          prefetchNextPanel(panel, column, tile);
        Pointer to = out.first +
                     (column * (out.blockStride / blockColumns) + tile * (tileHeight * out.stride));
        Pointer factors = panel + tile * (tileHeight * out.panelStride);
        auto place = [&](int64_t i) { return to + (i / width * out.stride + i % width * lanes); };
        Values sums(tileHeight * width, b.splat(element, 0));
        auto step = [&](Index at, const Values &partial) {
          Pointer line = factors + at * in.panelStride;
          Pointer input = inputs + at * in.stride;
          return addOuterProduct(
              b, partial, tileHeight, [&](int64_t i) { return b.load(line + i * out.panelStride); },
              [&](int64_t i) { return b.load(input + i * lanes); });
        };
        sums = b.loop(0, in.count / 2, sums, [&](Index pair, const Values &partial) {
          Index at = pair * 2;
          return step(at + 1, step(at, partial));
        });
        sums = b.loop(in.count / 2 * 2, in.count, sums, step);
        for (auto [i, sum] : llvm::enumerate(sums))
          b.store(b.add(sum, b.load(place(int64_t(i)))), place(int64_t(i)));
      });
    });
  }

  /// Each register tile asks for its share.
  void prefetchNextPanel(Pointer panel, Index column, Index tile) {
    int64_t length = table.panelDegrees * table.panelRings * lanes;
    int64_t tiles = table.panelRings / tileHeight;
    int64_t share = divideUp(length, tiles * divideUp(columns, blockColumns));
    b.prefetch(panel + ((column / blockColumns * tiles + tile) * share + length), share);
  }

  Pointer copyStates(const Strip &strip) {
    Pointer states = b.allocate(b.getF64Type(), 2 * paddedRings * lanes);
    b.loop(0, 2 * paddedRings,
           [&](Index i) { b.store(b.load(strip.data + i * lanes), states + i * lanes); });
    return states;
  }

  [[nodiscard]] Pointer getCoefficients(const Strip &strip, Index degree) const {
    return strip.data + (degree * 3 + 2 * paddedRings) * lanes;
  }

  Value narrow(Value wide) {
    if (element.isF64())
      return wide;
    // Rounds away what would be a denormal.
    Value floor = b.splat(b.getF64Type(), 1e-14);
    return arith::TruncFOp::create(b, b.getVectorType(element), b.sub(b.add(wide, floor), floor));
  }

  void scaleDegrees(const Strip &strip) {
    b.outline("scale", [&] {
      b.loop(0, divideUp(columns, blockColumns), [&](Index block) {
        b.loop(strip.firstDegree, table.degrees, [&](Index degree) {
          Value factor =
              narrow(b.load(getCoefficients(strip, degree - strip.firstDegree) + 2 * lanes));
          Pointer at = strip.degrees + (block * degrees.blockStride + degree * degrees.entryStride);
          for (int64_t i = 0; i < blockColumns; ++i)
            b.store(b.mul(b.load(at + i * lanes), factor), at + i * lanes);
        });
      });
    });
  }

  /// Several rings at once hide the latency of the multiply-add.
  void recur(const Strip &strip, Pointer states, Index degreeBlock, Index ringBlock,
             Pointer panels) {
    int64_t chains = element.isF64() ? 4 : 2;
    Pointer cosines{header.base, b.getF64Type(), table.getHeaderLength()};
    Pointer coefficients = getCoefficients(strip, degreeBlock * table.getPanelSpan());
    b.loop(0, table.panelRings / chains, [&](Index group) {
      Index ring = ringBlock * table.panelRings + group * chains;
      Pointer state = states + ring * (2 * lanes);
      Pointer panel = panels + group * (chains * lanes);
      Values x = llvm::map_to_vector(llvm::seq(chains),
                                     [&](int64_t i) { return b.loadSplat(cosines + (ring + i)); });
      Values q = llvm::map_to_vector(llvm::seq(2 * chains),
                                     [&](int64_t i) { return b.load(state + i * lanes); });
      q = b.unrolledLoop(table.panelDegrees, 2, q, [&](Index line, Values values) {
        for (int64_t parity = 0; parity < table.getParities(); ++parity) {
          Pointer at = coefficients + (line * table.getParities() + parity) * (3 * lanes);
          Pointer to = panel + (line + parity * table.panelDegrees) * (table.panelRings * lanes);
          Value slope = b.load(at);
          Value shift = table.folds() ? Value() : b.neg(b.load(at + lanes));
          for (int64_t i = 0; i < chains; ++i) {
            b.store(narrow(values[2 * i]), to + i * lanes);
            Value factor = shift ? b.fma(slope, x[i], shift) : b.mul(slope, x[i]);
            values[2 * i + 1] = b.fma(factor, values[2 * i], b.neg(values[2 * i + 1]));
            std::swap(values[2 * i], values[2 * i + 1]);
          }
        }
        return values;
      });
      for (auto [i, value] : llvm::enumerate(q))
        b.store(value, state + int64_t(i) * lanes);
    });
  }

  Builder &b;
  WignerOp op;
  Type element;
  int64_t lanes;
  bool adjoint;
  /// Of the block.
  Shape batch;
  int64_t rowCount, orderCount, vectors, columns, blockColumns;
  WignerTable table;
  /// Where the block starts in the op's result.
  Index firstRow, firstOrder;
  int64_t tileHeight = 0;
  int64_t paddedRings = 0;
  int64_t ringsPerParity = 0;
  Side rings{}, degrees{};
  Pointer header, signs;
};

} // namespace

Rows emitWigner(Builder &b, WignerOp op, const Rows &source, const Indices &origin,
                ArrayRef<int64_t> extents) {
  return WignerEmitter(b, op, origin, extents).emit(source);
}

} // namespace sphere::cpu
