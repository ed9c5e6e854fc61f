// The blocks that FFTs read and write.

#include "codegen/cpu/BlockEmitter.h"

#include "codegen/cpu/transforms/RealFft.h"

using namespace mlir;

namespace sphere::cpu {

Memory BlockEmitter::locateFftSource(FftOp op, const Box &box) {
  Box from = getOperandBox(op, 0, box);
  Operation *producer = getInlinedOp(op.getInput());
  if (!producer || isView(producer))
    if (Memory source = locate(op.getInput(), from); source.strides.back() == 1)
      return source;
  Memory source =
      Memory::allocateRows(b, getElementType(op), from.extents, getStripWidth(op.getInput()));
  store(op.getInput(), from, source);
  return source;
}

// The two FFTs of a signal on SO(3) go ring by ring, so that what passes between them stays in
// the first-level cache. A ring is the last three axes of a spectrum.

RingReader BlockEmitter::readByRing(Value value, const Box &box) {
  auto fft = dyn_cast_or_null<FftOp>(getInlinedOp(value));
  if (!fft || fft.getAdjoint())
    return [rows = read(value, box)](const Indices &ring) -> Rows {
      return [=](const Indices &at) {
        return rows(llvm::to_vector_of<Index>(llvm::concat<const Index>(ring, at)));
      };
    };
  return [this, signal = locateFftSource(fft, box), box](const Indices &ring) {
    Memory spectrum = Memory::allocateRows(b, signal.base.element,
                                           ArrayRef(box.extents).take_back(3), b.getLanes());
    emitRealFft(b, signal.select(ring), spectrum, /*adjoint=*/false);
    return readRows(b, spectrum);
  };
}

void BlockEmitter::computeInverseByRing(ColumnFftOp op, const Box &box, const Memory &destination) {
  RingReader source = readByRing(op.getInput(), getOperandBox(op, 0, box));
  ArrayRef<int64_t> extents = ArrayRef(box.extents).take_back(3);
  b.loopOver(ArrayRef(box.extents).drop_back(3), [&](const Indices &ring) {
    Memory spectrum = Memory::allocateRows(b, getElementType(op), extents, b.getLanes());
    copyRows(b, emitColumnFft(b, op, extents, [&](const Indices &) { return source(ring); }),
             spectrum);
    emitRealFft(b, destination.select(ring), spectrum, /*adjoint=*/true);
  });
}

void BlockEmitter::computeFft(FftOp op, const Box &box, const Memory &destination) {
  if (auto columns = dyn_cast_or_null<ColumnFftOp>(getInlinedOp(op.getInput()));
      columns && op.getAdjoint()) {
    computeInverseByRing(columns, getOperandBox(op, 0, box), destination);
    return;
  }
  Memory source = locateFftSource(op, box);
  emitRealFft(b, op.getAdjoint() ? destination : source, op.getAdjoint() ? source : destination,
              op.getAdjoint());
}

} // namespace sphere::cpu
