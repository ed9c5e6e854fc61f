// A circular convolution in every lane, by an FFT, a filter and the inverse FFT. The inverse runs
// the passes backwards, so nothing is ever put in order. All passes but the outermost work on one
// block at a time, which stays in the first-level cache.

#pragma once

#include "codegen/cpu/transforms/ComplexFft.h"

namespace sphere::cpu {

struct Convolution {
  /// Replaces `blocks` blocks of points by their convolution.
  void emit(Pointer points, Index blocks) const;

  ComplexBuilder &c;
  const tables::ChirpLayout &layout;
  llvm::ArrayRef<int64_t> radices;
  /// The table, which starts with the roots of unity.
  Pointer roots;
  /// Multiplies by the filter at a position.
  llvm::function_ref<ComplexVector(ComplexVector, Index)> applyFilter;
  /// Is called for each butterfly that filters, with its number.
  llvm::function_ref<void(Index)> askAhead;
};

} // namespace sphere::cpu
