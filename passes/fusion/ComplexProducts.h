// A `complex_contract` keeps a complex product whole through gradients and sharding. The CPU has a
// kernel for the wide ones that mix spectra, and for their gradients. All others become two real
// products.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// Returns the value that replaces `op`: one of the CPU's forms, or two `contract` ops.
mlir::Value arrangeComplexProduct(ComplexContractOp op, TargetAttr target);

/// Builds those two `contract` ops, of which the second reads an operand of `op` as it is.
mlir::Value expandComplexProduct(ComplexContractOp op);

// These return the attribute `triangle` that holds for `op`, or nothing. It holds if an operand is
// zero above each degree, or if nothing reads the result there.
Shape findZeroTriangle(ComplexContractOp op);
Shape findUnreadTriangle(ComplexContractOp op);

} // namespace sphere
