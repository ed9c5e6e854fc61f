// The region of a `map` is a scalar formula. It is differentiated in forward mode, op by op, once
// for each operand.

#pragma once

#include "passes/PrimitiveBuilder.h"

namespace sphere {

/// Repeats the scalar ops of `region` on `arguments`, and returns its value.
mlir::Value inlineRegion(PrimitiveBuilder &builder, mlir::Region &region,
                         mlir::ValueRange arguments);

/// Returns `factor` times the derivative of `region` by its argument `index`, in that argument's
/// type. The factor is carried forwards through the ops, so a `select` drops any NaN on the side
/// that it does not take.
mlir::Value differentiateRegion(PrimitiveBuilder &builder, mlir::Region &region,
                                mlir::ValueRange arguments, unsigned index, mlir::Value factor);

} // namespace sphere
