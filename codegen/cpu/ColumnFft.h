#pragma once

#include "codegen/cpu/Memory.h"
#include "dialect/Dialect.h"

namespace sphere::cpu {

/// Computes a block of the result from the rows of the operand's block.
Rows emitColumnFft(Builder &b, ColumnFftOp op, const Rows &source, llvm::ArrayRef<int64_t> extents);

} // namespace sphere::cpu
