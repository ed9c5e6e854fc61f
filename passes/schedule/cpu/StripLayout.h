// An FFT works on whole rows, and a Legendre transform on a few columns of all rows. In row-major
// order the second would touch a new page every few cache lines, so a tensor between the two is
// stored one vector of columns after the other.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere::cpu {

inline bool holdsWigner(KernelOp kernel) { return !kernel.getBody().getOps<WignerOp>().empty(); }

/// Whether the writer of `tensor` and all its readers, with the lanes of their schedules, can use
/// that layout and gain by it.
bool suitsStrips(mlir::Value tensor);

} // namespace sphere::cpu
