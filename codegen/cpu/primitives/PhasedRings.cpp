#include "codegen/cpu/primitives/PhasedRings.h"

using namespace mlir;

namespace sphere::cpu {

PhasedRings::PhasedRings(Builder &b, Type element, Extents extents, int64_t width)
    : b(b), extents(extents), width(width),
      length(divideUp(extents.lead + extents.columns, extents.phases)),
      memory(Memory::allocateRows(
          b, element,
          {extents.copies, extents.rows, extents.phases, length + (extents.wraps ? width : 0)},
          width)) {}

/// With one phase, the rows are whole rings already.
Memory PhasedRings::viewAsBlock(Pointer first, ArrayRef<int64_t> block) const {
  Shape padded(block);
  padded.back() = getRowStride();
  Memory view = Memory::dense(first, padded);
  view.extents = Shape(block);
  view.paddedColumns = roundUp(length, width);
  view.isScratch = true;
  return view;
}

Memory PhasedRings::allocateWhole(ArrayRef<int64_t> block) const {
  Shape padded(block);
  padded.back() = length * extents.phases;
  return Memory::allocateRows(b, memory.base.element, padded, width);
}

Memory PhasedRings::dropLead(const Memory &whole) const {
  return whole.getColumns() == extents.columns
             ? whole
             : whole.slice(std::ssize(whole.extents) - 1, extents.lead, extents.columns);
}

void PhasedRings::fill(Index copy, int64_t firstRow, ArrayRef<int64_t> block,
                       function_ref<void(const Memory &)> source) const {
  if (extents.phases == 1)
    return source(viewAsBlock(get(copy, firstRow), block));
  Memory whole = allocateWhole(block);
  source(dropLead(whole));
  Shape shape = {product(block.drop_back()), extents.phases, length};
  Memory dealt{whole.base, shape, {whole.strides.end()[-2], 1, extents.phases}, length};
  copyRows(
      b, readRows(b, dealt),
      {get(copy, firstRow), shape, {getRowStride(), getPhaseStride(), 1}, roundUp(length, width)});
}

void PhasedRings::wrap(Index copy) const {
  b.outline("wrap", [&] {
    b.loop(0, extents.rows * extents.phases, [&](Index row) {
      Pointer phase = get(copy, 0, row);
      for (int64_t i = 0; i < width; i += length < width ? 1 : b.getLanes()) {
        if (length < width)
          b.storeScalar(b.loadScalar(phase + i % length), phase + (length + i));
        else
          b.store(b.load(phase + i), phase + (length + i));
      }
    });
  });
}

Memory PhasedRings::merge(ArrayRef<int64_t> block) const {
  if (extents.phases == 1)
    return viewAsBlock(memory.base, block);
  Memory whole = allocateWhole(block);
  Memory merged{whole.base,
                {extents.rows, length, extents.phases},
                {whole.strides.end()[-2], extents.phases, 1},
                extents.phases};
  if (holdsPairs(b, merged)) {
    copyPairs(b, readRows(b, memory.select(Index(0))), merged);
    return dropLead(whole);
  }
  b.outline("phases", [&] {
    b.loopOver({extents.rows, extents.phases}, [&](const Indices &at) {
      Pointer from = get(0, at[0], at[1]);
      Pointer to = merged.getRow(at[0]) + at[1];
      b.unrolledLoop(length, 8, {}, [&](Index position, const Values &) {
        b.storeScalar(b.loadScalar(from + position), to + position * extents.phases);
        return Values();
      });
    });
  });
  return dropLead(whole);
}

} // namespace sphere::cpu
