#pragma once

#include "passes/PrimitiveBuilder.h"

namespace sphere {

mlir::Value decompose(PrimitiveBuilder &builder, KfacFactorOp op);
mlir::Value decompose(PrimitiveBuilder &builder, KfacDiscoFactorOp op);

} // namespace sphere
