#pragma once

#include "dialect/ir/Dialect.h"
#include "runtime/plan/Plan.h"

namespace sphere {

struct EmittedLoop {
  runtime::Step step;
  /// Where the body finds its arguments, and where it puts its results.
  std::vector<runtime::BufferRef> arguments, results;
  int64_t bodyArenaStart;
};

/// Adds `loop` and its cursors to `plan`, but no steps. The arena of the graph that holds the loop
/// starts at `arenaStart`.
EmittedLoop emitLoop(LoopOp loop, llvm::ArrayRef<runtime::BufferRef> operands,
                     llvm::ArrayRef<runtime::BufferRef> results, int64_t arenaStart,
                     runtime::Plan &plan);

} // namespace sphere
