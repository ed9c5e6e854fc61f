#include "codegen/cpu/primitives/RingBuffer.h"

using namespace mlir;

namespace sphere::cpu {

RingBuffer::RingBuffer(Builder &b, ArrayRef<Interval> bands, const StreamPosition &position,
                       int64_t mostSlots)
    : b(b), position(position) {
  Shape starts;
  Shape lengths;
  for (Interval band : bands) {
    starts.push_back(band.begin);
    lengths.push_back(band.size());
    widestBand = std::max(widestBand, band.size());
    inputRingCount = std::max(inputRingCount, band.end);
  }
  slotCount = splitEvenly(widestBand, std::min(widestBand, mostSlots));
  bandStart = b.lookUp(starts, position.ring);
  bandLength = b.lookUp(lengths, position.ring);
}

void RingBuffer::visit(Fill fill, function_ref<void(Index, Index)> use) {
  Pointer tags = b.allocate(b.getI64Type(), slotCount);
  b.when(position.isFresh,
         [&] { b.loop(0, slotCount, [&](Index slot) { b.storeIndex(-1, tags + slot); }); });
  Index runs = slotCount == widestBand ? 1 : (bandLength + (slotCount - 1)) / slotCount;
  b.loop(0, runs, [&](Index run) {
    Index first = bandStart + run * slotCount;
    Index end = b.minimum(first + slotCount, bandStart + bandLength);
    b.loop(first, end, [&](Index ring) {
      Index slot = getSlot(ring);
      Index tag = position.tile * inputRingCount + ring;
      b.when(b.compare(arith::CmpIPredicate::ne, b.loadIndex(tags + slot), tag), [&] {
        b.storeIndex(tag, tags + slot);
        fill(ring, slot);
      });
    });
    use(first, end);
  });
}

} // namespace sphere::cpu
