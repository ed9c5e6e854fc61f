// The decompositions that have a file of their own. Each returns the op's replacement.

#pragma once

#include "passes/PrimitiveBuilder.h"

namespace sphere {

mlir::Value decomposeDisco(PrimitiveBuilder &builder, DiscoOp op, Algorithm algorithm, Mix mix);
mlir::Value decompose(PrimitiveBuilder &builder, ResampleOp op);
mlir::Value decompose(PrimitiveBuilder &builder, EinsumOp op);

} // namespace sphere
