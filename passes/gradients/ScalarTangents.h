#pragma once

#include "passes/PrimitiveBuilder.h"

namespace sphere {

/// Repeats the scalar ops of `region` on `arguments`, and returns its value.
mlir::Value inlineRegion(PrimitiveBuilder &builder, mlir::Region &region,
                         mlir::ValueRange arguments);

/// `factor` times the derivative of `region` by its argument `index`, in that argument's type.
/// The factor goes forwards through the ops, so a `select` drops a NaN of the side not taken.
mlir::Value differentiateRegion(PrimitiveBuilder &builder, mlir::Region &region,
                                mlir::ValueRange arguments, unsigned index, mlir::Value factor);

} // namespace sphere
