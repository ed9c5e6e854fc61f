#pragma once

#include "codegen/cpu/builder/Memory.h"
#include "runtime/tables/DiscoGeometry.h"

namespace sphere::cpu {

/// Where a kernel is in its stream of output rings.
struct StreamPosition {
  Index ring;
  /// Tells this tile's rings from those of the tiles before.
  Index tile;
  /// True if the scratch holds nothing of this step yet.
  mlir::Value isFresh;
};

/// Keeps the input rings of the current band in scratch. Each slot is tagged with what it holds, so
/// a thread that takes output rings in order computes each input ring once, and any order is right.
class RingBuffer {
public:
  RingBuffer(Builder &b, const tables::DiscoGeometry &geometry, bool adjoint,
             const StreamPosition &position)
      : RingBuffer(b, geometry.getBands(adjoint), position, INT64_MAX) {}
  /// `bands` has the input rings of each output ring.
  RingBuffer(Builder &b, llvm::ArrayRef<Interval> bands, const StreamPosition &position,
             int64_t mostSlots);

  [[nodiscard]] int64_t getSlotCount() const { return slotCount; }
  [[nodiscard]] Index getSlot(Index inputRing) const { return inputRing % slotCount; }
  [[nodiscard]] Index getBandStart() const { return bandStart; }
  [[nodiscard]] Index getBandLength() const { return bandLength; }

  using Fill = llvm::function_ref<void(Index inputRing, Index slot)>;
  /// Calls `fill` for each ring of the band that its slot does not hold. The whole band must fit.
  void update(Fill fill) {
    visit(fill, [](Index, Index) {});
  }
  /// The same for one run of as many rings as fit after the other, each of which goes to `use`.
  void visit(Fill fill, llvm::function_ref<void(Index firstRing, Index endRing)> use);

private:
  Builder &b;
  StreamPosition position;
  int64_t widestBand = 1;
  int64_t slotCount;
  int64_t inputRingCount = 0;
  Index bandStart, bandLength;
};

/// Stores one ring of a banded op's operand.
using RingSource = llvm::function_ref<void(Index inputRing, const Memory &destination)>;

} // namespace sphere::cpu
