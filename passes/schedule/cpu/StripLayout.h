// An FFT works on whole rows, and a Legendre transform on a few columns of all rows. In row-major
// order, the Legendre transform would touch a new page every few cache lines. A tensor between the
// two is therefore stored in strips: one vector of columns for all rows, and then the next.
//
// If the columns do not fill whole vectors, the strips are ragged: the last one overlaps the one
// before, as a last tile does. A tile of the Legendre transform must then be exactly one strip.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere::cpu {

inline bool holdsWigner(KernelOp kernel) { return !kernel.getBody().getOps<WignerOp>().empty(); }

/// Returns whether the writer of `tensor` and all its readers can use strips, given the lanes of
/// their schedules, and whether they gain by it.
bool suitsStrips(mlir::Value tensor);

/// Returns the axis, if any, on which ragged strips hold the kernel's tile to one vector.
std::optional<int64_t> findRaggedAxis(KernelOp kernel);

/// Returns the bytes that `tensor` takes in the arena, with the overlap of ragged strips.
int64_t countStoredBytes(mlir::Value tensor);

} // namespace sphere::cpu
