#pragma once

#include "codegen/cpu/builder/Memory.h"
#include "dialect/ir/Dialect.h"

namespace sphere::cpu {

/// Reduces `terms`, a block of the op's domain with the extents `domain`, into `result`.
void emitReduction(Builder &b, MapReduceOp op, const Rows &terms, llvm::ArrayRef<int64_t> domain,
                   const Memory &result);

} // namespace sphere::cpu
