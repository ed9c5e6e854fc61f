#pragma once

#include "passes/PrimitiveBuilder.h"

namespace sphere {

/// Replaces one op by primitives, if it is a model op or an elementwise op.
mlir::LogicalResult decomposeOp(mlir::Operation *op);

// The decompositions that have a file of their own. Each returns the op's replacement.
mlir::Value decomposeDisco(PrimitiveBuilder &builder, DiscoOp op, Algorithm algorithm, Mix mix);
mlir::Value decompose(PrimitiveBuilder &builder, ResampleOp op);
mlir::Value decompose(PrimitiveBuilder &builder, EinsumOp op);
mlir::Value decompose(PrimitiveBuilder &builder, PadOp op);

} // namespace sphere
