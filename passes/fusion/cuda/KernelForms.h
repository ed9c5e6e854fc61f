// Fusion must make only kernels that the CUDA back end can generate, so both ask this file which
// forms a kernel may take.
//
// A kernel has at most one anchor: a main op, such as a product, that chooses its template.
// Pointwise ops before the anchor are evaluated wherever it reads an element. A chain of them after
// it is applied to each element before that is stored.

#pragma once

#include "dialect/primitives/ProductLabels.h"

#include <numeric>

namespace sphere::cuda {

/// Indices up to this limit fit an `int`, even where a last tile overhangs the tensor.
inline constexpr int64_t kMaxNarrowIndex = int64_t(1) << 30;
/// A stencil fuses with its mix for at most this many basis functions, since the features of one
/// channel must fit in shared memory beside their weights.
inline constexpr int64_t kMaxFusedFunctions = 40;
/// One thread has enough registers for the recurrences of this many rings.
inline constexpr int64_t kThreadRings = 4;
/// A warp of an `attend` takes this many centres, and reads each partner once for all of them.
inline constexpr int64_t kAttendedCentres = 16;
/// A mix onto more channels runs as a tiled product.
inline constexpr int64_t kMaxNarrowRows = 12;
/// The cache holds a smaller tensor, and scattered accesses to it cost less than a launch.
inline constexpr int64_t kLargeTensor = 1 << 16;
/// The bytes of a cache line. One access of a warp should touch at most four.
inline constexpr int64_t kLineBytes = 128;

/// Returns the longest side of a tile of a product.
inline int64_t getLargestTile(mlir::Type element) { return element.isF64() ? 64 : 128; }

/// Returns the shortest side of a tile in f32 that covers `extent`, or else the longest.
inline int64_t coverWithTile(int64_t extent) {
  return std::clamp<int64_t>(llvm::bit_ceil(uint64_t(extent)), 16, 128);
}

/// Returns the number of elements in one access of 128 bits.
inline int64_t getWidest(mlir::Type element) {
  return element.isFloat() ? 16 / getElementBytes(element) : 4;
}

/// Returns the largest number of elements in one access that divides `extent`.
inline int64_t getPackWidth(mlir::Type element, int64_t extent) {
  return std::gcd(getWidest(element), extent);
}

/// The same for a warp whose threads take neighbouring packs of a row. Packs of 128 bits would
/// touch a fifth cache line unless the row starts on one.
inline int64_t getRowPackWidth(mlir::Type element, int64_t extent, bool startsOnLine) {
  return std::gcd(getWidest(element) / (startsOnLine ? 1 : 2), extent);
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

/// Returns whether an operand of `op` is large, and has other neighbours in memory than the result.
bool isTransposed(MapOp op, unsigned operand);
/// Returns whether any operand is. Such a map can be the anchor of a kernel that has no other.
bool isTransposition(mlir::Operation *op);

/// Counts the elements of an operand that the template of `anchor` reads, including repeats.
double countAnchorReads(mlir::Operation *anchor);

/// Returns whether `user` can compute its elements from one element of `value` at a time, so that
/// it can run at the end of the kernel that makes `value`.
bool canFinish(mlir::Operation *user, mlir::Value value);

} // namespace sphere::cuda
