// The two algorithms of a banded op. Each brings the band of the current output ring into scratch,
// and returns how to compute the strips of that ring. `input` and `result` are the extents of the
// blocks of one ring, and a destination must be whole scratch.

#pragma once

#include "codegen/cpu/primitives/RingBuffer.h"
#include "dialect/analysis/Graph.h"

namespace sphere::cpu {

struct StencilBlock {
  BandedOp op;
  Shape input;
  Shape result;
  int64_t stripWidth;
  StreamPosition position;

  /// The number of independent fields in a block of the input or of the result.
  [[nodiscard]] int64_t countFields(llvm::ArrayRef<int64_t> extents) {
    return product(extents.take_front(op.getBatchRank()));
  }

  [[nodiscard]] tables::Recipe getRecipe(tables::StencilPart part) {
    return {tables::StencilRecipe{part, op.getTable(), op.getAdjoint(),
                                  part == tables::StencilPart::Spectra ? stripWidth : 0},
            toElementType(getElementType(op))};
  }
};

Strips prepareFourierStencil(Builder &b, const StencilBlock &block, RingSource source);
Strips prepareDirectStencil(Builder &b, const StencilBlock &block, RingSource source);

} // namespace sphere::cpu
