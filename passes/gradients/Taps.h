#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// Makes each `gradient` op one of real tensors, by a `tap` that all other users read too.
void insertTaps(mlir::func::FuncOp function);

/// `tensor` itself, or its parts if it is complex.
mlir::Value viewAsReal(mlir::ImplicitLocOpBuilder &builder, mlir::Value tensor);

} // namespace sphere
