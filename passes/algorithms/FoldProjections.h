// A layer of attention has four projections, and parts of them do nothing that the others could
// not.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// Simplifies the `linear` ops that only an attention op uses, and one that alone uses its result.
void foldProjections(mlir::func::FuncOp function);

} // namespace sphere
