#include "codegen/cpu/primitives/RingBuffer.h"

using namespace mlir;

namespace sphere::cpu {

RingBuffer::RingBuffer(Builder &b, const tables::DiscoGeometry &geometry, bool adjoint,
                       const StreamPosition &position)
    : b(b), position(position), slotCount(std::max<int64_t>(1, geometry.getWidestBand(adjoint))),
      inputRingCount(std::ssize(geometry.getBands(!adjoint))) {
  Shape starts;
  Shape lengths;
  for (Interval band : geometry.getBands(adjoint)) {
    starts.push_back(band.begin);
    lengths.push_back(band.size());
  }
  bandStart = b.lookUp(starts, position.ring);
  bandLength = b.lookUp(lengths, position.ring);
}

void RingBuffer::update(function_ref<void(Index, Index)> fill) {
  Pointer tags = b.allocate(b.getI64Type(), slotCount);
  b.when(position.isFresh,
         [&] { b.loop(0, slotCount, [&](Index slot) { b.storeIndex(-1, tags + slot); }); });
  b.loop(bandStart, bandStart + bandLength, [&](Index ring) {
    Index slot = getSlot(ring);
    Index tag = position.tile * inputRingCount + ring;
    b.when(b.compare(arith::CmpIPredicate::ne, b.loadIndex(tags + slot), tag), [&] {
      b.storeIndex(tag, tags + slot);
      fill(ring, slot);
    });
  });
}

} // namespace sphere::cpu
