// The gradient of a DISCO layer's weights multiplies the cotangent by the features of the input. By
// the definition of the adjoint, it is also the features of the cotangent times the input. The
// gradient of the input needs those features anyway, so where they are stored, one stencil serves
// both gradients.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere::cublas {

void shareFeatures(mlir::func::FuncOp function, TargetAttr target);

} // namespace sphere::cublas
