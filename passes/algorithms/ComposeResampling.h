#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// Replaces each bilinear `resample` and the `disco_conv` that alone reads it by one transposed
/// convolution from the coarse grid, where that is exact and cheaper.
void composeResampling(mlir::func::FuncOp function, TargetAttr target);

} // namespace sphere
