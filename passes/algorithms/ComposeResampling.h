// A decoder often resamples a field onto a finer grid and then convolves it. Both steps are linear,
// so together they can be one stencil on the coarse grid, and the fine field is then never stored.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// Replaces each bilinear `resample` and the `disco_conv` that alone reads it by one transposed
/// convolution from the coarse grid, where that is exact and cheaper.
void composeResampling(mlir::func::FuncOp function, TargetAttr target);

} // namespace sphere
