#pragma once

#include "codegen/cpu/builder/Builder.h"

namespace sphere::cpu {

/// Evaluates the scalar region of a map on vectors.
mlir::Value emitScalarRegion(Builder &b, mlir::Region &region, mlir::ValueRange arguments);

/// Whether `op` has no vector form, and calls the C library once for each element.
bool isComputedPerElement(mlir::Operation *op);

} // namespace sphere::cpu
