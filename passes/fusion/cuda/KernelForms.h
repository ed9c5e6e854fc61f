// The forms of CUDA kernel, on which fusion and the generator agree. A kernel has at most one
// anchor, which chooses its template. Pointwise ops before it are evaluated wherever an element is
// read, and a chain of them after it is applied to each element before it is stored.

#pragma once

#include "dialect/primitives/ProductLabels.h"
#include "runtime/plan/LibraryCall.h"

namespace sphere::cuda {

/// Of an `int`, with room for the overhang of a last tile.
inline constexpr int64_t kMaxNarrowIndex = int64_t(1) << 30;
/// The features of one channel must fit in shared memory beside their weights.
inline constexpr int64_t kMaxFusedFunctions = 40;

/// Whether any one element of the result is a short formula in a few elements of the operands.
bool isPointwise(mlir::Operation *op);

/// The stencil whose features `op` mixes in the same kernel, or null.
BandedOp getMixedStencil(ContractOp op);

/// That, or the stencil whose features are the last operand of an `outer_sum`; or null.
BandedOp getFusedStencil(mlir::Operation *op);

/// The call of cuBLAS, if `op` is plain and so large that this beats fusing it.
std::optional<runtime::ProductCall> findLibraryProduct(ContractOp op);

/// Whether `user` can go on from each element of `value` alone, to elements of its own.
bool canFinish(mlir::Operation *user, mlir::Value value);

} // namespace sphere::cuda
