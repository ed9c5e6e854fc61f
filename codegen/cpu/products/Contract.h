#pragma once

#include "codegen/cpu/builder/Memory.h"
#include "dialect/ir/Dialect.h"

namespace sphere::cpu {

/// How many strips should pass together, so that `lhs` is not fetched from afar for each.
int64_t chooseStripGroup(Builder &b, ContractOp op, llvm::ArrayRef<int64_t> lhsExtents);

/// Computes the first `strips` strips of `result` from a block of `lhs` and the same strips of
/// `rhs`.
void emitContraction(Builder &b, ContractOp op, const Memory &lhs, const Memory &rhs,
                     const Memory &result, Index strips, int64_t width);

} // namespace sphere::cpu
