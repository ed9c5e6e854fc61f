// Between two grids, one may have `n` columns for each of the other's. Its rings are then kept as
// `n` *phases*, with column `p` at position `p / n` of phase `p mod n`, so that a vector of
// positions on one grid always meets a vector of positions on the other.

#pragma once

#include "codegen/cpu/builder/Memory.h"

namespace sphere::cpu {

/// Scratch that is laid out as [copy][row][phase][position].
class PhasedRings {
public:
  struct Extents {
    int64_t copies = 1;
    int64_t rows;
    int64_t phases;
    int64_t columns;
    /// The ring begins with this many columns that belong to another rank, and hold anything.
    int64_t lead = 0;
    /// Each phase has room for one more strip, which `wrap` fills.
    bool wraps = false;
  };

  /// Phases are padded to whole strips of `width` positions.
  PhasedRings(Builder &b, mlir::Type element, Extents extents, int64_t width);

  [[nodiscard]] int64_t getLength() const { return length; }
  [[nodiscard]] int64_t getCopyStride() const { return memory.strides[0]; }
  [[nodiscard]] int64_t getRowStride() const { return memory.strides[1]; }
  [[nodiscard]] int64_t getPhaseStride() const { return memory.strides[2]; }
  [[nodiscard]] Pointer get(Index copy, Index row, Index phase = 0) const {
    return memory.getRow({copy, row, phase});
  }

  /// Has `source` store a block of whole rings, which become the rows from `firstRow` on.
  void fill(Index copy, int64_t firstRow, llvm::ArrayRef<int64_t> block,
            llvm::function_ref<void(const Memory &)> source) const;
  /// Returns whether rings can also go straight to their phases and back, with no stop in scratch.
  [[nodiscard]] bool dealsInRegisters() const;
  /// These two do so.
  void fill(Index copy, int64_t firstRow, llvm::ArrayRef<int64_t> block, const Rows &source) const;
  void merge(const Memory &destination) const;
  /// Repeats the first strip of each phase after its end, so that a shifted strip is always one
  /// load.
  void wrap(Index copy) const;
  /// Returns all rows of the first copy as a block of whole rings.
  [[nodiscard]] Memory merge(llvm::ArrayRef<int64_t> block) const;

private:
  [[nodiscard]] Memory viewAsBlock(Pointer first, llvm::ArrayRef<int64_t> block) const;
  [[nodiscard]] Memory allocateWhole(llvm::ArrayRef<int64_t> block) const;
  [[nodiscard]] Memory dropLead(const Memory &whole) const;
  /// Copies whole rings to their phases or back, one element at a time.
  void moveElements(const Memory &whole, Pointer phases, bool deals) const;
  /// Visits each row of `block` by its indices and its first phase. Then visits each group of as
  /// many vectors as there are phases, by its first position and its columns.
  using GroupVisitor = std::function<void(Pointer position, llvm::ArrayRef<Lanes> columns)>;
  void visitGroups(Pointer first, llvm::ArrayRef<int64_t> block,
                   llvm::function_ref<GroupVisitor(const Indices &)> visitRow) const;

  Builder &b;
  Extents extents;
  int64_t width;
  int64_t length;
  Memory memory;
};

} // namespace sphere::cpu
