// Both operands run along the summed points, so vectors do too: a register tile holds the products
// of a few rows of each, and its lanes are added at the end of a step. Nothing is transposed, and a
// result of 1 x 9 fills the lanes as well as a large one.

#include "codegen/cpu/products/OuterSum.h"

#include "codegen/cpu/builder/RegisterTile.h"
#include "codegen/cpu/products/PackedProduct.h"
#include "dialect/analysis/Tiling.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

/// The rows that pass again and again stay in the second-level cache.
constexpr int64_t kBlockBytes = 200 << 10;

/// Lane i of the result is the sum of the lanes of `vectors[i]`, in an order that depends on
/// nothing.
Value addLanes(Builder &b, Values vectors) {
  int64_t lanes = b.getLanes();
  for (int64_t distance = 1; distance < lanes; distance *= 2) {
    Shape own;
    Shape other;
    for (int64_t i = 0; i < lanes; ++i) {
      own.push_back(i & distance ? lanes + i : i);
      other.push_back(own.back() ^ distance);
    }
    Values pairs;
    for (size_t i = 0; i < vectors.size(); i += 2) {
      Value second = vectors[std::min(i + 1, vectors.size() - 1)];
      pairs.push_back(b.add(vector::ShuffleOp::create(b, vectors[i], second, own),
                            vector::ShuffleOp::create(b, vectors[i], second, other)));
    }
    vectors = pairs;
  }
  return vectors.front();
}

/// Zeroes some columns of scratch, without the masked stores that are slow on some processors.
void clearColumns(Builder &b, const Memory &memory, Interval cleared) {
  int64_t lanes = b.getLanes();
  Value zeros = b.splat(memory.base.element, 0);
  b.loopOver(memory.getRowExtents(), [&](const Indices &indices) {
    Pointer row = memory.getRow(indices);
    if (int64_t kept = cleared.begin % lanes) {
      Pointer at = row + (cleared.begin - kept);
      b.store(arith::SelectOp::create(b, b.getMask(kept), b.load(at), zeros), at);
    }
    b.loop(divideUp(cleared.begin, lanes), cleared.end / lanes,
           [&](Index vector) { b.store(zeros, row + vector * lanes); });
    if (int64_t rest = cleared.end % lanes) {
      Pointer at = row + (cleared.end - rest);
      b.store(arith::SelectOp::create(b, b.getMask(rest), zeros, b.load(at)), at);
    }
  });
}

} // namespace

OuterSumTile::OuterSumTile(Builder &b, OuterSumOp op, ArrayRef<int64_t> tile)
    : b(b), op(op), tile(tile), element(getElementType(op)), roles(op) {
  // A register tile adds a whole vector to each of its rows, with zeros past its columns.
  sumStride = roundUp(count(roles.columns), b.getLanes()) + b.getLanes();
  int64_t size = count(roles.batch) * count(roles.rows) * sumStride;
  sums = b.allocate(element, size);
  b.loop(0, size / b.getLanes(),
         [&](Index vector) { b.store(b.splat(element, 0), sums + vector * b.getLanes()); });
}

int64_t OuterSumTile::count(ArrayRef<int64_t> labels) const {
  return product(llvm::map_to_vector(labels, [&](int64_t label) { return tile[label]; }));
}

Memory OuterSumTile::allocatePanel(unsigned operand, int64_t width) {
  ArrayRef<int64_t> labels = operand == 0 ? op.getLhsLabels() : op.getRhsLabels();
  Shape order = llvm::to_vector(
      llvm::concat<int64_t>(roles.batch, operand == 0 ? roles.rows : roles.columns, roles.depth));
  auto getExtents = [&](ArrayRef<int64_t> some) {
    return llvm::map_to_vector(some, [&](int64_t label) { return tile[label]; });
  };
  auto dropUnits = [&](ArrayRef<int64_t> some) {
    return llvm::filter_to_vector(some, [&](int64_t label) { return tile[label] > 1; });
  };
  bool isInOrder = dropUnits(order) == dropUnits(labels);
  Memory memory = Memory::allocateRows(b, element, getExtents(isInOrder ? labels : order), width);
  int64_t stride = memory.strides.size() > 1 ? memory.strides.end()[-2] : memory.paddedColumns;
  if (!isInOrder) {
    memory.strides = llvm::map_to_vector(labels, [&](int64_t label) {
      return memory.strides[llvm::find(order, label) - order.begin()];
    });
    memory.extents = getExtents(labels);
    memory.isScratch = false;
  }
  panels.push_back({memory, labels, stride * count(ArrayRef(roles.depth).drop_back())});
  return memory;
}

void OuterSumTile::skip(int64_t label, int64_t count) {
  for (const Panel &panel : panels) {
    int64_t axis = llvm::find(panel.labels, label) - panel.labels.begin();
    if (label == roles.depth.back())
      clearColumns(b, panel.memory, {0, count});
    else
      clearColumns(b, panel.memory.slice(axis, 0, count), {0, panel.memory.paddedColumns});
  }
}

void OuterSumTile::addRegisterTile(Pointer lhs, Pointer rhs, Pointer to, int64_t rowCount,
                                   int64_t columnCount) {
  int64_t lanes = b.getLanes();
  int64_t rowStride = panels.front().rowStride;
  int64_t segments = count(ArrayRef(roles.depth).drop_back());
  int64_t vectors = divideUp(tile[roles.depth.back()], lanes);
  if (segments * vectors * lanes == rowStride)
    vectors *= std::exchange(segments, 1);
  Values zeros(rowCount * columnCount, b.splat(element, 0));
  Values products = b.loop(0, segments, zeros, [&](Index segment, const Values &before) {
    Pointer left = lhs + segment * (rowStride / segments);
    Pointer right = rhs + segment * (rowStride / segments);
    return b.loop(0, vectors, before, [&](Index vector, const Values &partial) {
      Pointer a = left + vector * lanes;
      Pointer c = right + vector * lanes;
      return addOuterProduct(
          b, partial, rowCount, [&](int64_t row) { return b.load(a + row * rowStride); },
          [&](int64_t column) { return b.load(c + column * rowStride); });
    });
  });
  for (int64_t row = 0; row < rowCount; ++row) {
    for (int64_t column = 0; column < columnCount; column += lanes) {
      int64_t some = std::min(lanes, columnCount - column);
      Value totals =
          addLanes(b, Values(ArrayRef(products).slice(row * columnCount + column, some)));
      Pointer at = to + (row * sumStride + column);
      Value before = b.load(at);
      b.store(arith::SelectOp::create(b, b.getMask(some), b.add(before, totals), before), at);
    }
  }
}

/// The product runs along whole rows of the panels, so the gaps between their segments are cleared.
void OuterSumTile::addPackedProducts(ProductUnit unit) {
  int64_t points = tile[roles.depth.back()];
  int64_t rowCount = count(roles.rows);
  int64_t columnCount = count(roles.columns);
  int64_t rowStride = panels.front().rowStride;
  int64_t segments = count(ArrayRef(roles.depth).drop_back());
  int64_t segmentStride = rowStride / segments;
  b.outline("outer_products", [&] {
    for (const Panel &panel : panels)
      if (segments > 1 && points < segmentStride)
        clearColumns(b, panel.memory, {points, segmentStride});
    b.loop(0, count(roles.batch), [&](Index entry) {
      PackedProduct(b, unit, element, rowCount, rowStride - segmentStride + points)
          .multiplyByTransposed(
              {panels[0].memory.base + entry * (rowCount * rowStride), rowStride},
              {panels[1].memory.base + entry * (columnCount * rowStride), rowStride}, columnCount,
              {sums + entry * (rowCount * sumStride), sumStride}, 1);
    });
  });
}

void OuterSumTile::addProducts() {
  if (std::optional<ProductUnit> unit = choosePackedUnit(op, b.getTarget(), b.getLanes()))
    return addPackedProducts(*unit);
  int64_t points = tile[roles.depth.back()];
  int64_t rowCount = count(roles.rows);
  int64_t columnCount = count(roles.columns);
  int64_t rowStride = panels.front().rowStride;
  RegisterTile registers = RegisterTile::choose(b.getTarget(), rowCount, columnCount, 1);
  int64_t blockRows =
      splitEvenly(rowCount, kBlockBytes / (rowStride * getElementBytes(element)), registers.rows);
  b.outline("outer_products", [&] {
    for (const Panel &panel : panels)
      if (points % b.getLanes() != 0)
        clearColumns(b, panel.memory, {points, roundUp(points, b.getLanes())});
    b.loop(0, count(roles.batch), [&](Index entry) {
      Pointer lhs = panels.front().memory.base + entry * (rowCount * rowStride);
      Pointer rhs = panels.back().memory.base + entry * (columnCount * rowStride);
      b.loopInBlocks(rowCount, blockRows, [&](Index firstRow, int64_t rowsOfBlock) {
        b.loopInEvenBlocks(columnCount, registers.columns, [&](Index column, int64_t someColumns) {
          b.loopInBlocks(rowsOfBlock, registers.rows, [&](Index inBlock, int64_t someRows) {
            Index row = firstRow + inBlock;
            auto add = [&] {
              addRegisterTile(lhs + row * rowStride, rhs + column * rowStride,
                              sums + ((entry * rowCount + row) * sumStride + column), someRows,
                              someColumns);
            };
            if (op.getRhs())
              add();
            else
              b.when(b.compare(arith::CmpIPredicate::slt, column, row + someRows), add);
          });
        });
      });
    });
  });
}

void OuterSumTile::write(const Memory &destination) {
  int64_t rowCount = count(roles.rows);
  if (!op.getRhs()) {
    b.loopOver({count(roles.batch), rowCount}, [&](const Indices &at) {
      Pointer matrix = sums + at[0] * (rowCount * sumStride);
      b.loop(0, at[1], [&](Index column) {
        b.storeScalar(b.loadScalar(matrix + (at[1] * sumStride + column)),
                      matrix + (column * sumStride + at[1]));
      });
    });
  }
  Memory view{sums, destination.extents, Shape(getRank(op), 0), destination.getColumns()};
  auto assignStrides = [&](ArrayRef<int64_t> labels, int64_t stride) {
    for (int64_t label : llvm::reverse(labels))
      view.strides[label] = std::exchange(stride, stride * tile[label]);
  };
  assignStrides(roles.columns, 1);
  assignStrides(roles.rows, sumStride);
  assignStrides(roles.batch, rowCount * sumStride);
  copyRows(b, readRows(b, view), destination);
}

} // namespace sphere::cpu
