// Only the harmonic ops and `einsum` have decompositions for complex numbers. This step comes
// first, and rewrites every other op on complex tensors as ops on real ones.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// Replaces the arithmetic ops by maps, and the linear ops on complex tensors by the same ops on
/// real ones. The variables of gradients must have their taps already.
void lowerComplexAndScalars(mlir::func::FuncOp function);

/// Replaces a `linear`, a `conv` or a DISCO convolution that has a complex result by two or four
/// real ones.
void splitComplexLayer(mlir::Operation *layer);

} // namespace sphere
