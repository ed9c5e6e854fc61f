// A narrow product broadcasts the elements of its left operand straight from where they lie.
// A strip of the right operand is contiguous, and is cut along the summed axis into panels
// that stay in the first-level cache while all rows of the left operand pass over them. A left
// operand that outgrows the second-level cache goes in blocks, each of which meets several strips.
// A wide product goes through the same strips, but hands them to a `PackedProduct`.

#include "codegen/cpu/products/Contract.h"

#include "codegen/cpu/builder/RegisterTile.h"
#include "codegen/cpu/builder/Transpose.h"
#include "codegen/cpu/products/PackedProduct.h"
#include "dialect/primitives/ProductLabels.h"

#include <map>

using namespace mlir;

namespace sphere::cpu {
namespace {

constexpr int64_t kPanelBytes = int64_t(20) << 10;
constexpr int64_t kUnroll = 4;
constexpr int64_t kCachedLhsBytes = int64_t(256) << 10;
constexpr int64_t kLhsBlockBytes = int64_t(160) << 10;
constexpr int64_t kStripsOfGroup = 10;
constexpr int64_t kPackedStrips = 8;

/// One label. A tensor without it has stride 0.
struct Axis {
  int64_t extent = 1;
  int64_t lhs = 0;
  int64_t rhs = 0;
  int64_t result = 0;
};

struct Cursor {
  Pointer lhs, rhs, result;
  /// Zero at the first term of a sum.
  Index depth;

  [[nodiscard]] Cursor advance(const Axis &axis, Index by) const {
    return {lhs + by * axis.lhs, rhs + by * axis.rhs, result + by * axis.result,
            axis.result == 0 ? depth + by : depth};
  }
};

using Axes = SmallVector<Axis>;

/// Appends `inner`, as part of the last axis if every tensor runs through both evenly.
void append(Axes &axes, Axis inner) {
  if (!axes.empty() && axes.back().lhs == inner.lhs * inner.extent &&
      axes.back().rhs == inner.rhs * inner.extent &&
      axes.back().result == inner.result * inner.extent)
    inner.extent *= axes.pop_back_val().extent;
  axes.push_back(inner);
}

Axis takeLongest(Axes &axes) {
  if (axes.empty())
    return {};
  Axis *longest = std::ranges::max_element(axes, {}, &Axis::extent);
  Axis axis = *longest;
  axes.erase(longest);
  return axis;
}

class ContractionEmitter {
public:
  ContractionEmitter(Builder &b, ContractOp op, const Memory &lhs, const Memory &rhs,
                     const Memory &result, Index stripCount, int64_t width)
      : b(b), element(result.base.element), stripVectors(width / b.getLanes()),
        stripCount(stripCount),
        strips{result.getColumns() / width, 0, rhs.stripWidth ? rhs.stripStride : width,
               result.stripWidth ? result.stripStride : width} {
    std::map<int64_t, Axis> labels;
    auto record = [&](ArrayRef<int64_t> names, const Memory &memory, int64_t Axis::*stride) {
      for (auto [axis, label] : llvm::enumerate(names)) {
        labels[label].extent = memory.extents[axis];
        labels[label].*stride = memory.strides[axis];
      }
    };
    record(op.getLhsLabels(), lhs, &Axis::lhs);
    record(op.getRhsLabels().drop_back(), rhs, &Axis::rhs);
    record(countUp(0, getRank(op) - 1), result, &Axis::result);
    Shape order = countUp(0, getRank(op) - 1);
    order.append(ProductLabels(op).depth);
    for (int64_t label : order) {
      Axis axis = labels[label];
      if (axis.extent == 1)
        continue;
      Axes &shared = axis.result == 0 ? otherSummed : batch;
      Axes &own = axis.rhs == 0 ? otherRows : otherColumns;
      append(axis.lhs != 0 && axis.rhs != 0 ? shared : own, axis);
    }
    rows = takeLongest(otherRows);
    summed = takeLongest(otherSummed);
    // The innermost, since its vectors are next to each other.
    if (!otherColumns.empty())
      columns = otherColumns.pop_back_val();
    tile = RegisterTile::choose(b.getTarget(), rows.extent, columns.extent, stripVectors);
    int64_t stepBytes = tile.columns * width * getElementBytes(element);
    panelLength = std::max<int64_t>(1, kPanelBytes / stepBytes);
  }

  void emit(const Cursor &start) {
    Axes outer = llvm::to_vector(llvm::concat<Axis>(batch, otherColumns, otherSummed));
    loopOver(outer, start, [&](const Cursor &block) {
      b.loopInEvenBlocks(columns.extent, tile.columns, [&](Index column, int64_t columnCount) {
        b.loopInEvenBlocks(summed.extent, panelLength, [&](Index step, int64_t steps) {
          loopOver(otherRows, block.advance(columns, column).advance(summed, step),
                   [&](const Cursor &at) { emitPanel(at, columnCount * stripVectors, steps); });
        });
      });
    });
  }

  void emitPacked(const Cursor &start, ProductUnit unit, FetchTerm fetch) {
    Axes outer = llvm::to_vector(llvm::concat<Axis>(batch, otherColumns, otherSummed, otherRows));
    int64_t mostColumns = divideUp(kPackedVectors, strips.extent * stripVectors);
    loopOver(outer, start, [&](const Cursor &block) {
      Matrix lhs = findRows(block.lhs);
      b.loopInEvenBlocks(columns.extent, mostColumns, [&](Index column, int64_t columnCount) {
        multiplyPacked(lhs, block.advance(columns, column), columnCount * stripVectors, unit,
                       fetch);
      });
    });
  }

private:
  /// The left operand with its rows along the sum, as `sphere-assign-layouts` has mostly left it.
  Matrix findRows(Pointer lhs) {
    if (summed.lhs == 1 || summed.extent == 1)
      return {lhs, rows.lhs};
    Shape extents = {rows.extent, summed.extent};
    Memory source{lhs, extents, {rows.lhs, summed.lhs}, summed.extent};
    Memory turned = Memory::allocateRows(b, lhs.element, extents, b.getLanes());
    if (!copyTransposed(b, source, turned))
      copyRows(b, readRows(b, source), turned);
    return {turned.base, turned.strides.front()};
  }

  /// Each strip has `vectors` vectors.
  void multiplyPacked(const Matrix &lhs, const Cursor &start, int64_t vectors, ProductUnit unit,
                      FetchTerm fetch) {
    auto readRows = [&](const Indices &terms, PackedProduct::Put put) {
      Index firstHeld = fetch ? fetch(terms.front()) : 0;
      b.loop(0, stripCount, [&](Index strip) {
        Cursor at = start.advance(strips, strip);
        for (int64_t vector = 0; vector < vectors; ++vector)
          put(strip * vectors + vector, llvm::map_to_vector(terms, [&](Index term) {
                return b.load(toVector(at.advance(summed, term - firstHeld), vector).rhs);
              }));
      });
    };
    auto locate = [&](Index vector) {
      return toVector(start.advance(strips, vector / vectors), vector % vectors).result;
    };
    PackedProduct(b, unit, element, rows.extent, summed.extent)
        .multiply(lhs, readRows, {stripCount * vectors, strips.extent * vectors},
                  {locate, rows.result, start.depth});
  }

  void loopOver(ArrayRef<Axis> axes, const Cursor &at, function_ref<void(const Cursor &)> body) {
    if (axes.empty())
      body(at);
    else
      b.loop(0, axes.front().extent,
             [&](Index i) { loopOver(axes.drop_front(), at.advance(axes.front(), i), body); });
  }

  void emitPanel(const Cursor &panel, int64_t vectors, int64_t steps) {
    int64_t tiles = divideUp(rows.extent, tile.rows);
    int64_t blocks = strips.extent == 1
                         ? 1
                         : std::min(tiles, divideUp(rows.extent * steps * getElementBytes(element),
                                                    kLhsBlockBytes));
    b.loop(0, blocks, [&](Index block) {
      b.loop(0, stripCount, [&](Index strip) {
        Cursor at = panel.advance(strips, strip);
        b.loopInEvenBlocks(rows.extent, tile.rows, block * tiles / blocks,
                           (block + 1) * tiles / blocks, [&](Index row, int64_t rowCount) {
                             emitTile(at.advance(rows, row), rowCount, vectors, steps);
                           });
      });
    });
  }

  Cursor toVector(const Cursor &at, Index vector) {
    Axis withinStrip{stripVectors, 0, b.getLanes(), b.getLanes()};
    return at.advance(columns, vector / stripVectors).advance(withinStrip, vector % stripVectors);
  }

  void emitTile(const Cursor &start, int64_t rowCount, int64_t vectors, int64_t steps) {
    Values zeros(rowCount * vectors, b.splat(element, 0));
    Values sums = b.unrolledLoop(steps, kUnroll, zeros, [&](Index step, const Values &partial) {
      Cursor at = start.advance(summed, step);
      return addOuterProduct(
          b, partial, rowCount, [&](int64_t row) { return b.loadSplat(at.advance(rows, row).lhs); },
          [&](int64_t vector) { return b.load(toVector(at, vector).rhs); });
    });
    auto write = [&](bool adds) {
      for (int64_t i = 0; i < std::ssize(sums); ++i) {
        Pointer to = toVector(start.advance(rows, i / vectors), i % vectors).result;
        b.store(adds ? b.add(sums[i], b.load(to)) : sums[i], to);
      }
    };
    if (!start.depth.value) {
      write(start.depth.constant != 0);
      return;
    }
    b.when(b.compare(arith::CmpIPredicate::eq, start.depth, 0), [&] { write(false); });
    b.when(b.compare(arith::CmpIPredicate::ne, start.depth, 0), [&] { write(true); });
  }

  Builder &b;
  Type element;
  int64_t stripVectors;
  Index stripCount;
  Axis strips;
  /// The axes of the register tile and its loop.
  Axis rows, columns, summed;
  Axes batch, otherRows, otherColumns, otherSummed;
  RegisterTile tile{};
  int64_t panelLength;
};

} // namespace

int64_t chooseStripGroup(Builder &b, ContractOp op, ArrayRef<int64_t> lhsExtents) {
  if (choosePackedUnit(op, b.getTarget(), b.getLanes()))
    return kPackedStrips;
  int64_t bytes = product(lhsExtents) * getElementBytes(getElementType(op));
  return bytes > kCachedLhsBytes ? kStripsOfGroup : 1;
}

void emitContraction(Builder &b, ContractOp op, const Memory &lhs, const Memory &rhs,
                     const Memory &result, Index strips, int64_t width, FetchTerm fetch) {
  ContractionEmitter emitter(b, op, lhs, rhs, result, strips, width);
  Cursor start{lhs.base, rhs.base, result.base};
  std::optional<ProductUnit> unit = choosePackedUnit(op, b.getTarget(), b.getLanes());
  b.outline("contract",
            [&] { unit ? emitter.emitPacked(start, *unit, fetch) : emitter.emit(start); });
}

} // namespace sphere::cpu
