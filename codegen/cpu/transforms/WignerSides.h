// A `wigner` has rings on one side and degrees on the other. Both are kept in scratch, where the
// planes of the fields are the columns of a matrix, and the lanes are orders. This file moves a
// block into and out of that form, and uses the symmetries about the equator on the way.

#pragma once

#include "codegen/cpu/transforms/ColumnFft.h"

namespace sphere::cpu {

class WignerSides {
public:
  /// The rings or the degrees of all fields, as [slot][vector][column block][entry][column][lane].
  /// A slot is a row of the op, or a row together with its mirror image.
  struct Side {
    Pointer base;
    int64_t entryStride, blockStride, stripStride;
  };

  /// The header entry and the data of one vector of orders, and its place on both sides.
  struct Strip {
    Pointer entry, data, rings, degrees;
    Index firstDegree;
  };

  WignerSides(Builder &b, WignerOp op, const tables::WignerTable &table, const Indices &origin,
              llvm::ArrayRef<int64_t> extents);

  /// Fills the operand's side, with zeros up to the end of the last panel.
  void pack(const RingReader &source);
  /// `body` must write all rings of a strip, or its degrees from the first.
  void forEachStrip(llvm::function_ref<void(const Strip &)> body);
  Row readResult(const Indices &indices);

  /// (−1)^n for the order of each lane.
  mlir::Value loadOrderSigns();
  [[nodiscard]] Pointer getCosines() const {
    return {header.base, b.getF64Type(), table.getHeaderLength()};
  }
  [[nodiscard]] int64_t countColumnBlocks() const { return divideUp(columns, blockColumns); }

  Builder &b;
  tables::WignerTable table;
  mlir::Type element;
  int64_t lanes;
  bool adjoint;
  int64_t columns = 0, blockColumns = 0;
  /// Of the sums, and then of the differences, of mirrored rings.
  int64_t ringsPerParity;
  Side rings{}, degrees{};

private:
  /// A row of the operand or the result, taken apart.
  struct Place {
    Index entry, row, column;
  };

  Side allocate(int64_t entries);
  Place findPlace(const Indices &indices);
  Index getSlot(Index row);
  Pointer locate(const Side &side, const Place &at);
  [[nodiscard]] Pointer toVector(const Side &side, Pointer first, Index column) const {
    return first + column * (side.stripStride / lanes);
  }
  Index getOrderOfRow(Index row) { return (firstRow + row) * op.getRowStep() + op.getFirstRow(); }
  Index getSizeOfOrder(Index row);
  Pointer findEntry(Index row);
  mlir::Value isMirrored(Index row);
  mlir::Value mirror(Place &at, bool isRing);
  mlir::Value loadSouthernSigns();

  void clear(const Side &side, Pointer first, int64_t strips, int64_t entries);
  void loopOverRows(const RingReader &source, Index firstEntry, int64_t endEntry,
                    llvm::function_ref<void(const Row &, Place)> body);
  void prefetchNextEntry(const Side &side, Pointer at);
  mlir::Value readVector(const Row &row, Index column, int64_t count);
  mlir::Value getValidOrders(const Place &at, Index column);
  void packRow(const Row &row, Place at);
  void packFoldedRings(const RingReader &source);
  Row readFoldedRing(Place at);

  WignerOp op;
  /// Of the block.
  Shape batch;
  int64_t rowCount, orderCount, vectors;
  /// Where the block starts in the op's result.
  Index firstRow, firstOrder;
  /// The rows of negative `m` that share the slots of their mirror images: all of them, or none.
  int64_t sharingRows = 0;
  Pointer header, signs;
};

} // namespace sphere::cpu
