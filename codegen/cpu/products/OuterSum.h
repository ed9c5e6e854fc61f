// A kernel whose root is an `outer_sum`. Its tile has a size for each label, the summed ones too.

#pragma once

#include "codegen/cpu/builder/Memory.h"
#include "dialect/primitives/ProductLabels.h"
#include "passes/schedule/cpu/ProductUnits.h"

namespace sphere::cpu {

/// The sums of one tile, to which steps add one block of the summed labels each.
class OuterSumTile {
public:
  /// Starts at zero.
  OuterSumTile(Builder &b, OuterSumOp op, llvm::ArrayRef<int64_t> tile);

  /// Where a step puts its block of an operand. Its columns are padded to a multiple of `width`.
  Memory allocatePanel(unsigned operand, int64_t width);
  /// Leaves the first `count` entries of a summed label out of this step.
  void skip(int64_t label, int64_t count);
  void addProducts();
  void write(const Memory &destination);

private:
  struct Panel {
    Memory memory;
    llvm::ArrayRef<int64_t> labels;
    /// Its rows are evenly spaced, and each holds all the summed entries.
    int64_t rowStride;
  };

  [[nodiscard]] int64_t count(llvm::ArrayRef<int64_t> labels) const;
  void addPackedProducts(ProductUnit unit);
  void addRegisterTile(Pointer lhs, Pointer rhs, Pointer to, int64_t rowCount, int64_t columnCount);

  Builder &b;
  OuterSumOp op;
  Shape tile;
  mlir::Type element;
  ProductLabels roles;
  llvm::SmallVector<Panel, 2> panels;
  /// As [batch][rows][columns], with `sumStride` for a row.
  Pointer sums;
  int64_t sumStride;
};

} // namespace sphere::cpu
