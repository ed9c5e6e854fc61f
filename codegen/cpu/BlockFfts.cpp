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

// The two FFTs of a signal on SO(3) go ring by ring, so that what passes between them, and on to
// a `wigner`, stays in the first-level cache. A ring is the last three axes of a spectrum.

/// The operand through which a map is fed by a forward `column_fft`, if any.
static OpOperand *findTransformedOperand(MapOp map) {
  for (OpOperand &use : map->getOpOperands()) {
    Operation *producer = isReadInPlace(use) ? getInlinedOp(use.get()) : nullptr;
    auto columns = dyn_cast_or_null<ColumnFftOp>(producer);
    if (columns ? !columns.getAdjoint()
                : isa_and_present<MapOp>(producer) && findTransformedOperand(cast<MapOp>(producer)))
      return &use;
  }
  return nullptr;
}

RingReader BlockEmitter::readMapByRing(OpOperand &transformed, const Box &box) {
  auto map = cast<MapOp>(transformed.getOwner());
  unsigned position = transformed.getOperandNumber();
  SmallVector<Rows> operands(map.getNumOperands());
  for (auto [index, operand] : llvm::enumerate(map.getInputs()))
    if (index != position)
      operands[index] =
          readAlong(operand, getOperandBox(map, index, box), map.getAxesOf(index), box.extents);
  return [this, map, position, operands,
          source = readByRing(transformed.get(), box)](const Indices &ring) mutable {
    operands[position] = [rows = source(ring)](const Indices &at) {
      return rows(Indices(ArrayRef(at).take_back(2)));
    };
    return splitIntoRings(applyRegion(map.getBody(), operands))(ring);
  };
}

RingReader BlockEmitter::readByRing(Value value, const Box &box) {
  Operation *op = getInlinedOp(value);
  if (auto map = dyn_cast_or_null<MapOp>(op))
    if (OpOperand *transformed = findTransformedOperand(map))
      return readMapByRing(*transformed, box);
  if (auto columns = dyn_cast_or_null<ColumnFftOp>(op); columns && !columns.getAdjoint())
    return [this, columns, box, source = readByRing(columns.getInput(), getOperandBox(op, 0, box))](
               const Indices &ring) {
      return emitColumnFft(b, columns, ArrayRef(box.extents).take_back(3),
                           [&](const Indices &) { return source(ring); });
    };
  auto fft = dyn_cast_or_null<FftOp>(op);
  if (!fft || fft.getAdjoint())
    return splitIntoRings(read(value, box));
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
