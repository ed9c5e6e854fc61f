#pragma once

#include "codegen/cpu/builder/Builder.h"

namespace sphere::cpu {

/// Evaluates the scalar region of a map on vectors.
mlir::Value emitScalarRegion(Builder &b, mlir::Region &region, mlir::ValueRange arguments);

/// Whether `op` has no vector form, and calls the C library once for each element.
bool isComputedPerElement(mlir::Operation *op);

/// Whether the vector form of `op` is many instructions, each of which waits for the one before.
bool isLongChain(mlir::Operation *op);

} // namespace sphere::cpu
