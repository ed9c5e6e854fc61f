// The tensors that pass between kernels share one block of memory, the arena. This file finds when
// each of them is alive, and places them so that no two that are alive together overlap.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

struct Lifetime {
  mlir::OpResult value;
  /// `start` is the position in the block of the first op that writes the value, and `reads` holds
  /// the positions of all ops that read it.
  int64_t start;
  Shape reads;

  [[nodiscard]] int64_t getEnd() const { return reads.empty() ? start : reads.back(); }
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
