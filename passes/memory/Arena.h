// When the intermediate results of a plan hold memory, and where.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

struct Lifetime {
  mlir::OpResult value;
  /// Positions in the block: of the first op that writes it, and of all that read it.
  int64_t start;
  Shape reads;

  [[nodiscard]] int64_t getEnd() const { return reads.empty() ? start : reads.back(); }
};

/// In the order of their starts. What the graph returns is in the caller's memory, and not listed.
std::vector<Lifetime> listLifetimes(mlir::Block &body);

/// Each value gets the lowest offset that is free during its lifetime.
struct Arena {
  explicit Arena(llvm::ArrayRef<Lifetime> lifetimes);

  Shape offsets;
  int64_t bytes = 0;
};

} // namespace sphere
