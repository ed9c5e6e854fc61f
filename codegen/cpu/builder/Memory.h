// Blocks of tensors as kernels see them. Vectors always run along the last axis, the columns; a
// tensor of rank 0 is one column.

#pragma once

#include "codegen/cpu/builder/Builder.h"

#include <functional>

namespace sphere::cpu {

/// `count` consecutive columns from `column`, which is a multiple of the number of lanes.
struct Lanes {
  Index column;
  int64_t count;
};

/// Emits the code for one vector of a row. Lanes past the count hold anything.
using Row = std::function<mlir::Value(Lanes)>;
/// Emits what is the same for a whole row, given its indices on all axes but the last.
using Rows = std::function<Row(const Indices &)>;

/// Memory that will soon be needed. It is asked for bit by bit, so that it arrives during other
/// work.
struct Lookahead {
  /// Asks for `length` elements from `position`, which is a multiple of the number of lanes.
  void ask(Builder &b, Index position, int64_t length) const;

  Pointer first;
  int64_t count;
  /// Both 0 unless the memory consists of runs with gaps between them.
  int64_t runLength = 0;
  int64_t runStride = 0;
};

struct Memory {
  /// A caller's tensor.
  static Memory dense(Pointer base, llvm::ArrayRef<int64_t> extents);
  /// A block of a tensor that is stored as [strip][rows][width]. It is one strip, or it starts
  /// and ends between strips. If `width` does not divide the columns, the last strip holds the last
  /// `width` of them.
  static Memory inStrips(Pointer base, llvm::ArrayRef<int64_t> shape, int64_t width,
                         const Indices &origin, llvm::ArrayRef<int64_t> extents);
  /// Scratch with rows padded to a multiple of `width`.
  static Memory allocateRows(Builder &b, mlir::Type element, llvm::ArrayRef<int64_t> extents,
                             int64_t width);
  /// Scratch as [copy][strip][rows][width], so that each strip is contiguous. It returns the first
  /// copy; the others follow, `getSpan` apart.
  static Memory allocateStrips(Builder &b, mlir::Type element, llvm::ArrayRef<int64_t> extents,
                               int64_t width, int64_t copies = 1);

  [[nodiscard]] int64_t getColumns() const { return extents.back(); }
  [[nodiscard]] llvm::ArrayRef<int64_t> getRowExtents() const {
    return llvm::ArrayRef(extents).drop_back();
  }
  [[nodiscard]] int64_t getSpan() const { return paddedColumns / stripWidth * stripStride; }

  /// The start of the row at `indices`; missing trailing indices are 0.
  [[nodiscard]] Pointer getRow(llvm::ArrayRef<Index> indices) const;
  [[nodiscard]] Index getColumnOffset(Index column) const;
  /// `count` entries of `axis`, `step` apart. Columns cannot be sliced in a layout of strips.
  [[nodiscard]] Memory slice(int64_t axis, Index start, int64_t count, int64_t step = 1) const;
  /// The block at `indices` of the leading axes, without those.
  [[nodiscard]] Memory select(llvm::ArrayRef<Index> indices) const;
  /// Columns [strip * width, (strip + 1) * width) of scratch that is padded for it.
  [[nodiscard]] Memory getStrip(Index strip, int64_t width) const;
  /// Likewise `count` strips from `first`.
  [[nodiscard]] Memory getStrips(Index first, int64_t count, int64_t width) const;
  /// The number of lanes to access for `lanes`: all of them if the row is padded.
  [[nodiscard]] int64_t widen(const Builder &b, Lanes lanes) const;

  Pointer base;
  Shape extents;
  Shape strides;
  /// The columns that may be accessed, padding included.
  int64_t paddedColumns = 0;
  /// Both 0 unless the layout is one of strips.
  int64_t stripWidth = 0;
  int64_t stripStride = 0;
  /// A whole allocation: rows are padded and evenly spaced in row-major order.
  bool isScratch = false;
  /// Unless this is 0, going through a row asks for the one that lies so many elements further.
  int64_t laterRow = 0;
  /// Short rows far apart in a large tensor, which the processor does not fetch ahead by itself.
  bool isScattered = false;
  /// The columns that the last strip shares with the one before. Only FFTs meet such a block.
  int64_t overlap = 0;
};

/// Computes one strip of a block, for as many fields from `firstField` as `destination` holds.
using Strips = std::function<void(Index strip, Index firstField, const Memory &destination)>;

/// Computes `count` strips from `first`, into `destination` or into memory of its own, and returns
/// that.
using StripGroups = std::function<Memory(Index first, Index count, const Memory *destination)>;

/// Lanes past `count` repeat the last.
mlir::Value buildVector(Builder &b, int64_t count,
                        llvm::function_ref<mlir::Value(int64_t)> getLane);

Rows readRows(Builder &b, const Memory &source);

/// With `isSlow`, several vectors are computed in turns.
void copyRows(Builder &b, const Rows &source, const Memory &destination, bool isSlow = false);

/// Whether the block ends in at least a vector of adjacent pairs, as complex numbers do.
bool holdsPairs(const Builder &b, const Memory &memory);

/// Interleaves the two planes of `source`, whose last two axes are those of `destination` swapped.
void copyPairs(Builder &b, const Rows &source, const Memory &destination);

} // namespace sphere::cpu
