// A factor of K-FAC is the product of a layer's features with themselves, summed over all samples
// and positions. These functions build that product from primitives, and return the packed result.

#pragma once

#include "passes/PrimitiveBuilder.h"

namespace sphere {

mlir::Value decompose(PrimitiveBuilder &builder, KfacFactorOp op);
mlir::Value decompose(PrimitiveBuilder &builder, KfacDiscoFactorOp op);

} // namespace sphere
