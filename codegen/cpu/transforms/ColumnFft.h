#pragma once

#include "codegen/cpu/builder/Memory.h"
#include "dialect/ir/Dialect.h"

namespace sphere::cpu {

/// Gives the rows of the last three axes of a block, at some indices of the others.
using RingReader = std::function<Rows(const Indices &)>;

/// Returns the reader for rows that can be read in any order.
RingReader splitIntoRings(const Rows &rows);

/// Computes a block of the result from that of the operand.
Rows emitColumnFft(Builder &b, ColumnFftOp op, llvm::ArrayRef<int64_t> extents,
                   const RingReader &source);

} // namespace sphere::cpu
