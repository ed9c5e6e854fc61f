// A `gradient` op names the value that it differentiates by, but decomposition and simplification
// may remove that value or merge it with an equal one. A `tap` protects it until the backward pass
// has been built.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// Puts a `tap` on each value that a `gradient` op differentiates by, and makes all users of the
/// value read the tap. Afterwards, the `gradient` ops work only on real tensors.
void insertTaps(mlir::func::FuncOp function);

/// Returns `tensor` itself if it is real, and otherwise a view of its real and imaginary parts.
mlir::Value viewAsReal(mlir::ImplicitLocOpBuilder &builder, mlir::Value tensor);

} // namespace sphere
