#pragma once

#include "codegen/cpu/builder/Memory.h"
#include "dialect/ir/Dialect.h"

namespace sphere::cpu {

/// How many strips should pass together, so that `lhs` is not fetched from afar for each.
int64_t chooseStripGroup(Builder &b, ContractOp op, llvm::ArrayRef<int64_t> lhsExtents);

/// Makes sure that `rhs` holds a term of the sum and the next, and returns the term that it then
/// starts with. The calls go through the terms in order, one or two at a time.
using FetchTerm = llvm::function_ref<Index(Index term)>;

/// Computes the first `strips` strips of `result` from a block of `lhs` and the same strips of
/// `rhs`. A packed product with one run of terms may `fetch` them as it goes.
void emitContraction(Builder &b, ContractOp op, const Memory &lhs, const Memory &rhs,
                     const Memory &result, Index strips, int64_t width, FetchTerm fetch = nullptr);

} // namespace sphere::cpu
