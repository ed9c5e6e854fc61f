// An FFT works on whole rows, and a Legendre transform on a few columns of all rows. In row-major
// order the second would touch a new page every few cache lines, so a tensor between the two is
// stored one vector of columns after the other.

#pragma once

#include "dialect/ir/Dialect.h"
#include "passes/schedule/cpu/Target.h"

namespace sphere::cpu {

inline bool holdsWigner(KernelOp kernel) { return !kernel.getBody().getOps<WignerOp>().empty(); }

/// `tensor` is an operand or the result of a kernel. Its writer and its readers all ask this.
bool isStoredInStrips(mlir::Value tensor, const Target &target);

} // namespace sphere::cpu
