// ChirpTable.h has the method. A work item is a group of pairs of rings, for as many fields as then
// fill the lanes. The lengths of the rings are data, so the code is the same for any number of
// them.

#include "codegen/cpu/transforms/RingFft.h"

#include "codegen/cpu/transforms/Convolution.h"
#include "dialect/analysis/Graph.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

/// Fields share their factors, so they are the better ones to fill the lanes with.
int64_t countFieldLanes(int64_t fields, int64_t lanes) {
  while (10 * roundUp(fields, lanes) > 11 * fields)
    lanes /= 2;
  return lanes;
}

class RingFft {
public:
  RingFft(Builder &b, RingFftOp op, const Memory &signal, const Memory &spectrum)
      : b(b), c(b, signal.base.element), signal(signal), spectrum(spectrum),
        adjoint(op.getAdjoint()), lanes(b.getLanes()), fields(op.countFields()),
        fieldLanes(countFieldLanes(fields, lanes)), table(op.getTable()) {
    table.width = lanes / fieldLanes;
    layout = table.layOut();
    table.radices = cpu::chooseRadices(layout.block, b.getTarget());
    sides = layout.hasPartners ? 2 : 1;
    rings = op.listRings(layout);
  }

  int64_t emit() {
    Pointer factors = b.addTable({table, toElementType(c.element)}, c.element);
    points = c.allocatePoints(layout.mostBlocks * layout.block + 2 * lanes);
    staged = c.allocatePoints(2 * lanes);
    rows = b.allocate(b.getI64Type(), kRowNumbers * sides * lanes);
    Pointer laterRows = b.allocate(b.getI64Type(), kRowNumbers * sides * lanes);
    int64_t items = std::ssize(layout.groups) * countFieldBlocks();
    Shape groups = listGroups();
    b.loop(b.getFirstItem(), b.getEndItem(), [&](Index item) {
      auto getNumber = [&](GroupNumber number) {
        return b.lookUp(groups, item / countFieldBlocks() * kGroupNumbers + number);
      };
      blocks = getNumber(kBlocks);
      wholeVectors = getNumber(kWholeVectors);
      allVectors = getNumber(kAllVectors);
      chirp = factors + getNumber(kChirp);
      filter = factors + getNumber(kFilter);
      phases = filter + blocks * (2 * table.width * layout.block);
      findRows(item, rows);
      findRows(b.minimum(item + 1, items - 1), laterRows);

      b.outline("read", [&] { adjoint ? readSpectrum() : readSignal(); });
      Convolution{c,
                  layout,
                  table.radices,
                  factors,
                  [&](ComplexVector z, Index position) { return scale(z, filter, position); },
                  [&](Index butterfly) { askAhead(laterRows, butterfly); }}
          .emit(points, blocks);
      b.outline("write", [&] { adjoint ? writeSignal() : writeSpectrum(); });
    });
    return items;
  }

private:
  enum GroupNumber : uint8_t {
    kBlocks,
    kChirp,
    kFilter,
    kWholeVectors,
    kAllVectors,
    kGroupNumbers
  };
  /// In the order of `listRings`. For a row, the first two are offsets into the tensors.
  enum RowNumber : uint8_t { kInSpectrum, kInSignal, kBegin, kEnd, kRowNumbers };

  [[nodiscard]] int64_t countFieldBlocks() const { return divideUp(fields, fieldLanes); }

  [[nodiscard]] Shape listGroups() const {
    Shape numbers;
    ArrayRef<int64_t> rest = rings;
    for (const tables::ChirpLayout::Group &group : layout.groups) {
      // Up to here, no ring of the group needs a mask.
      int64_t whole = group.points;
      for (int64_t ring = 0; ring < 2 * table.width; ++ring, rest = rest.drop_front(kRowNumbers))
        whole = std::min(whole, rest[kBegin] == 0 ? rest[kEnd] : 0);
      numbers.append({group.blocks, group.offset, group.offset + 2 * table.width * group.points,
                      whole / lanes, group.points / lanes});
    }
    return numbers;
  }

  /// A row is one ring of one field. Lanes past the last field repeat it.
  void findRows(Index item, Pointer found) {
    b.loopOver({sides, lanes}, [&](const Indices &at) {
      Index pair = item / countFieldBlocks() * table.width + at[1] % table.width;
      Index field =
          b.minimum(item % countFieldBlocks() * fieldLanes + at[1] / table.width, fields - 1);
      std::array<Index, kRowNumbers> numbers;
      for (auto [i, number] : llvm::enumerate(numbers))
        number = b.lookUp(rings, (pair * 2 + at[0]) * kRowNumbers + int64_t(i));
      numbers[kInSpectrum] = numbers[kInSpectrum] * spectrum.strides.end()[-3];
      for (auto [axis, index] : llvm::enumerate(Builder::split(field, signal.getRowExtents()))) {
        numbers[kInSpectrum] = numbers[kInSpectrum] + index * spectrum.strides[axis];
        numbers[kInSignal] = numbers[kInSignal] + index * signal.strides[axis];
      }
      for (auto [i, number] : llvm::enumerate(numbers))
        b.storeIndex(number, found + ((at[0] * lanes + at[1]) * kRowNumbers + int64_t(i)));
    });
  }

  Index getRow(Index side, int64_t lane, RowNumber number) {
    return b.loadIndex(rows + ((side * lanes + lane) * kRowNumbers + number));
  }

  Value maskColumns(Index side, int64_t lane, Index column) {
    return b.getMask(getRow(side, lane, kBegin) - column, getRow(side, lane, kEnd) - column);
  }

  /// The transposes take a little of many rows at once, which the processor does not follow. So
  /// each butterfly asks for a part of one row of the next item.
  void askAhead(Pointer later, Index butterfly) {
    int64_t rowCount = sides * lanes;
    Pointer row = later + butterfly % rowCount * kRowNumbers;
    int64_t turns =
        std::max<int64_t>(1, layout.mostBlocks * layout.block / table.radices.back() / rowCount);
    if (!adjoint) {
      int64_t share = roundUp(divideUp(table.grid.nlon, turns), lanes);
      b.prefetch(signal.base + b.loadIndex(row + kInSignal) + butterfly / rowCount * share, share);
      return;
    }
    int64_t strips = divideUp(divideUp(table.orders, lanes), turns);
    for (int64_t strip = 0; strip < strips; ++strip)
      for (int64_t plane : {0, 1})
        b.prefetch(spectrum.base + b.loadIndex(row + kInSpectrum) +
                       spectrum.getColumnOffset((butterfly / rowCount * strips + strip) * lanes) +
                       plane * spectrum.strides.end()[-2],
                   1);
  }

  Pointer getPoint(Index position) { return points + position * c.getPointStride(); }

  /// Multiplies by a factor from the table, or in the adjoint by its conjugate.
  ComplexVector scale(ComplexVector z, Pointer factors, Index position) {
    auto load = [&](Pointer at) -> Value {
      if (table.width == 1)
        return b.loadSplat(at);
      Value loaded = b.load(at);
      auto picks =
          llvm::map_to_vector(llvm::seq(lanes), [&](int64_t i) { return i % table.width; });
      return vector::ShuffleOp::create(b, loaded, loaded, picks);
    };
    Pointer at = factors + position * (2 * table.width);
    ComplexVector factor{load(at), load(at + table.width)};
    if (!adjoint)
      return c.mul(z, factor);
    ComplexVector exchanged = c.mul({z.im, z.re}, factor);
    return {exchanged.im, exchanged.re};
  }

  void clearFrom(Index begin) {
    b.loop(begin, blocks * layout.block, [&](Index i) { c.store(c.getZero(), getPoint(i)); });
  }

  void loopOverVectors(function_ref<void(Index column, bool isMasked)> body) {
    b.loop(0, wholeVectors, [&](Index vector) { body(vector * lanes, false); });
    b.loop(wholeVectors, allVectors, [&](Index vector) { body(vector * lanes, true); });
  }

  /// `staged` holds a vector of columns, as [side][plane][column].
  Pointer getStaged(Index side, int64_t plane, Index column) {
    return staged + ((side * 2 + plane) * lanes + column) * lanes;
  }

  void readSignal() {
    loopOverVectors([&](Index column, bool isMasked) {
      b.loop(0, sides, [&](Index side) {
        Values columns = b.transpose(llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
          Pointer from = signal.base + (getRow(side, lane, kInSignal) + column);
          return isMasked ? b.load(from, maskColumns(side, lane, column)) : b.load(from);
        }));
        for (auto [i, values] : llvm::enumerate(columns))
          b.store(values, getStaged(side, 0, int64_t(i)));
      });
      b.loop(0, lanes, [&](Index i) {
        ComplexVector z{b.load(getStaged(0, 0, i)),
                        sides == 2 ? b.load(getStaged(1, 0, i)) : b.splat(c.element, 0)};
        c.store(scale(z, chirp, column + i), getPoint(column + i));
      });
    });
    clearFrom(allVectors * lanes);
  }

  void writeSignal() {
    loopOverVectors([&](Index column, bool isMasked) {
      b.loop(0, lanes, [&](Index i) {
        ComplexVector z = scale(c.load(getPoint(column + i)), chirp, column + i);
        b.store(z.re, getStaged(0, 0, i));
        b.store(z.im, getStaged(1, 0, i));
      });
      b.loop(0, sides, [&](Index side) {
        for (auto [lane, values] : llvm::enumerate(transposeStaged(side, 0))) {
          Pointer to = signal.base + (getRow(side, int64_t(lane), kInSignal) + column);
          isMasked ? b.store(values, to, maskColumns(side, int64_t(lane), column))
                   : b.store(values, to);
        }
      });
    });
  }

  Values transposeStaged(Index side, int64_t plane) {
    return b.transpose(llvm::map_to_vector(
        llvm::seq(lanes), [&](int64_t i) { return b.load(getStaged(side, plane, i)); }));
  }

  /// Gives `body` the first order of each vector, its number of orders, and its place in a row.
  void loopOverOrders(function_ref<void(Index first, int64_t count, Index offset)> body) {
    if (spectrum.stripWidth == 0)
      return b.loopInBlocks(table.orders, lanes,
                            [&](Index first, int64_t count) { body(first, count, first); });
    b.loop(0, spectrum.paddedColumns / lanes, [&](Index strip) {
      body(b.minimum(strip * lanes, table.orders - lanes), lanes,
           spectrum.getColumnOffset(strip * lanes));
    });
  }

  Pointer getPlane(Index side, int64_t lane, int64_t plane, Index offset) {
    return spectrum.base +
           (getRow(side, lane, kInSpectrum) + offset + plane * spectrum.strides.end()[-2]);
  }

  // With Z the orders of the joined signal, the northern ring has Z[m] + conj Z[−m], and the
  // southern one (Z[m] − conj Z[−m]) / i. The table has the factor ½.

  void writeSpectrum() {
    Index zero = layout.negativeOrders;
    auto getOrder = [&](Index at) { return scale(c.load(getPoint(at)), phases, at); };
    loopOverOrders([&](Index first, int64_t count, Index offset) {
      b.loop(0, count, [&](Index i) {
        auto stage = [&](int64_t side, ComplexVector order) {
          b.store(order.re, getStaged(side, 0, i));
          b.store(order.im, getStaged(side, 1, i));
        };
        ComplexVector up = getOrder(zero + (first + i));
        if (sides == 1)
          return stage(0, up);
        ComplexVector down = getOrder(zero - (first + i));
        stage(0, {b.add(up.re, down.re), b.sub(up.im, down.im)});
        stage(1, {b.add(up.im, down.im), b.sub(down.re, up.re)});
      });
      b.loop(0, sides, [&](Index side) {
        std::array planes = {transposeStaged(side, 0), transposeStaged(side, 1)};
        for (int64_t lane = 0; lane < lanes; ++lane)
          for (int64_t plane : {0, 1})
            b.store(planes[plane][lane], getPlane(side, lane, plane, offset), count);
      });
    });
  }

  void readSpectrum() {
    Index zero = layout.negativeOrders;
    auto setOrder = [&](Index at, ComplexVector z) { c.store(scale(z, phases, at), getPoint(at)); };
    loopOverOrders([&](Index first, int64_t count, Index offset) {
      b.loop(0, sides, [&](Index side) {
        for (int64_t plane : {0, 1}) {
          Values orders = b.transpose(llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
            return b.load(getPlane(side, lane, plane, offset), count);
          }));
          for (auto [i, values] : llvm::enumerate(orders))
            b.store(values, getStaged(side, plane, int64_t(i)));
        }
      });
      auto take = [&](int64_t side, Index i) {
        return ComplexVector{b.load(getStaged(side, 0, i)), b.load(getStaged(side, 1, i))};
      };
      b.loop(0, count, [&](Index i) {
        ComplexVector north = take(0, i);
        if (sides == 1)
          return setOrder(first + i, north);
        ComplexVector south = take(1, i);
        setOrder(zero + (first + i), {b.sub(north.re, south.im), b.add(north.im, south.re)});
        setOrder(zero - (first + i), {b.add(north.re, south.im), b.sub(south.re, north.im)});
      });
      // Order 0 has both terms, and its imaginary parts are ignored.
      b.when(b.compare(arith::CmpIPredicate::eq, first, 0), [&] {
        ComplexVector real{take(0, 0).re, sides == 2 ? take(1, 0).re : b.splat(c.element, 0)};
        setOrder(zero, sides == 2 ? c.add(real, real) : real);
      });
    });
    clearFrom(zero + table.orders);
  }

  Builder &b;
  ComplexBuilder c;
  const Memory &signal;
  const Memory &spectrum;
  bool adjoint;
  int64_t lanes, fields, fieldLanes;
  tables::ChirpTable table;
  tables::ChirpLayout layout;
  /// The rings of a pair that are transformed.
  int64_t sides;
  Shape rings;
  Pointer points, staged, rows;
  // These belong to the current item.
  Index blocks, wholeVectors, allVectors;
  Pointer chirp, filter, phases;
};

} // namespace

int64_t emitRingFft(Builder &b, RingFftOp op, const Memory &signal, const Memory &spectrum) {
  return RingFft(b, op, signal, spectrum).emit();
}

} // namespace sphere::cpu
