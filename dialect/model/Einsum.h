#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// An einsum equation with its letters and ellipses replaced by numbers. The axes of the result
/// have the labels 0, 1, ...; higher labels are summed.
struct Einsum {
  llvm::SmallVector<Shape> operandLabels;
  Shape extents;
  int64_t resultRank;
};

/// Reports a malformed equation, or operands that do not fit it, on `op`.
mlir::FailureOr<Einsum> parseEinsum(EinsumOp op);

/// For an op that has been verified.
inline Einsum getEinsum(EinsumOp op) { return *parseEinsum(op); }

} // namespace sphere
