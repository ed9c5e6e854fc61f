// The forms of CUDA kernel, on which fusion and the generator agree. A kernel has at most one
// anchor, which chooses its template. Pointwise ops before it are evaluated wherever an element is
// read, and a chain of them after it is applied to each element before it is stored.

#pragma once

#include "dialect/primitives/ProductLabels.h"
#include "runtime/plan/LibraryCall.h"

#include <numeric>

namespace sphere::cuda {

/// Of an `int`, with room for the overhang of a last tile.
inline constexpr int64_t kMaxNarrowIndex = int64_t(1) << 30;
/// The features of one channel must fit in shared memory beside their weights.
inline constexpr int64_t kMaxFusedFunctions = 40;
/// The rings whose recurrences one thread has registers for.
inline constexpr int64_t kThreadRings = 4;

/// The elements of a 128-bit access.
inline int64_t getWidest(mlir::Type element) {
  return element.isFloat() ? 16 / getElementBytes(element) : 4;
}

/// The widest pack that `extent` is a whole number of.
inline int64_t getPackWidth(mlir::Type element, int64_t extent) {
  return std::gcd(getWidest(element), extent);
}

/// The ops of `kernel` that are not pointwise.
llvm::SmallVector<mlir::Operation *> listAnchors(KernelOp kernel);

/// Whether any one element of the result is a short formula in a few elements of the operands.
bool isPointwise(mlir::Operation *op);

/// The stencil whose features `op` mixes in the same kernel, or null.
BandedOp getMixedStencil(ContractOp op);

/// That, or the stencil whose features are the last operand of an `outer_sum`; or null.
BandedOp getFusedStencil(mlir::Operation *op);

/// The call of cuBLAS, if `op` is plain and so large that this beats fusing it.
std::optional<runtime::ProductCall> findLibraryProduct(ContractOp op);

bool isLibraryCall(mlir::Operation *op);

/// How many elements of an operand the template of `anchor` asks for, repeats included.
double countAnchorReads(mlir::Operation *anchor);

/// Whether `user` can go on from each element of `value` alone, to elements of its own.
bool canFinish(mlir::Operation *user, mlir::Value value);

} // namespace sphere::cuda
