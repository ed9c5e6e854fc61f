// The tensors that pass between kernels share one block of memory, the arena. This file finds when
// each of them is alive, and places them so that no two that are alive together overlap.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

struct Lifetime {
  /// A slot past the results of `owner` is memory that a loop holds while it runs.
  mlir::Operation *owner;
  unsigned slot;
  int64_t bytes;
  /// `start` is the position in the block of the first op that writes the value, and `reads` holds
  /// the positions of all ops that read it.
  int64_t start;
  Shape reads;

  /// Null for the memory of a loop.
  [[nodiscard]] mlir::Value getValue() const {
    return slot < owner->getNumResults() ? owner->getResult(slot) : mlir::Value();
  }
  [[nodiscard]] int64_t getEnd() const { return reads.empty() ? start : reads.back(); }
};

/// Numbers the memory of a loop. After its results come a spare buffer for each carried or stacked
/// result and for each scanned operand, not all of which it needs, and then the arena of its body.
struct LoopSlots {
  explicit LoopSlots(LoopOp loop)
      : resultSpares(loop.getNumResults()), scannedSpares(2 * resultSpares),
        body(scannedSpares + loop.getScanned().size()) {}

  unsigned resultSpares, scannedSpares, body;
};

/// Returns the lifetimes in the order of their starts. Values that the graph returns live in the
/// caller's memory, so they are not listed.
std::vector<Lifetime> listLifetimes(mlir::Block &body);

/// Gives each value the lowest offset that is free throughout its lifetime.
struct Arena {
  explicit Arena(llvm::ArrayRef<Lifetime> lifetimes);

  Shape offsets;
  int64_t bytes = 0;
};

} // namespace sphere
