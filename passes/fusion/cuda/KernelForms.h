// Fusion must make only kernels that the CUDA back end can generate, so both ask this file which
// forms a kernel may take.
//
// A kernel has at most one anchor: a main op, such as a product, that chooses its template.
// Pointwise ops before the anchor are evaluated wherever it reads an element. A chain of them after
// it is applied to each element before that is stored.

#pragma once

#include "dialect/primitives/ProductLabels.h"
#include "runtime/plan/LibraryCall.h"

#include <numeric>

namespace sphere::cuda {

/// Indices up to this limit fit an `int`, even where a last tile overhangs the tensor.
inline constexpr int64_t kMaxNarrowIndex = int64_t(1) << 30;
/// A stencil fuses with its mix for at most this many basis functions, since the features of one
/// channel must fit in shared memory beside their weights.
inline constexpr int64_t kMaxFusedFunctions = 40;
/// One thread has enough registers for the recurrences of this many rings.
inline constexpr int64_t kThreadRings = 4;

/// Returns the number of elements in one access of 128 bits.
inline int64_t getWidest(mlir::Type element) {
  return element.isFloat() ? 16 / getElementBytes(element) : 4;
}

/// Returns the largest number of elements in one access that divides `extent`.
inline int64_t getPackWidth(mlir::Type element, int64_t extent) {
  return std::gcd(getWidest(element), extent);
}

/// Returns the ops of `kernel` that are not pointwise.
llvm::SmallVector<mlir::Operation *> listAnchors(KernelOp kernel);

/// Returns whether each element of the result is a short formula in a few elements of the operands.
bool isPointwise(mlir::Operation *op);

/// Returns the stencil whose features `op` mixes in the same kernel, or null.
BandedOp getMixedStencil(ContractOp op);

/// Returns the stencil whose features `op` takes in the same kernel, either to mix them or as the
/// last operand of an `outer_sum`. Returns null if there is none.
BandedOp getFusedStencil(mlir::Operation *op);

/// Returns the call of cuBLAS for `op`, if it is a plain product and so large that the library is
/// faster than a fused kernel.
std::optional<runtime::ProductCall> findLibraryProduct(ContractOp op);

bool isLibraryCall(mlir::Operation *op);

/// Counts the elements of an operand that the template of `anchor` reads, including repeats.
double countAnchorReads(mlir::Operation *anchor);

/// Returns whether `user` can compute its elements from one element of `value` at a time, so that
/// it can run at the end of the kernel that makes `value`.
bool canFinish(mlir::Operation *user, mlir::Value value);

} // namespace sphere::cuda
