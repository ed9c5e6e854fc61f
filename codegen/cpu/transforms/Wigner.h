#pragma once

#include "codegen/cpu/transforms/ColumnFft.h"

namespace sphere::cpu {

/// Computes a block of the result, which starts at `origin`, from the rows of the operand's block.
Rows emitWigner(Builder &b, WignerOp op, const RingReader &source, const Indices &origin,
                llvm::ArrayRef<int64_t> extents);

} // namespace sphere::cpu
