#pragma once

#include "runtime/Program.h"

namespace mlir::func {
class FuncOp;
}

namespace sphere {

/// Types do not say on which grid a field lies, so that is traced through the ops that keep the
/// last two extents.
FieldGrids traceGrids(mlir::func::FuncOp function);

} // namespace sphere
