// The backward pass of a loop needs the carried values of every trip, so the loop stacks them. A
// loop of n k trips is first made a loop of n trips around one of k. Only the outer one then stacks
// its values, the checkpoints. Each trip of its backward pass runs the inner loop again from one of
// them, so n + k values are held. More levels hold fewer, and each runs the body once more.

#pragma once

#include "passes/Passes.h"

namespace sphere {

/// Returns whether a backward pass had better run `op` again than have its result saved.
bool isCheaperToRepeat(mlir::Operation *op);

/// Prepares the loops in front of `end` through which `outputs` depend on `variables`. It replaces
/// them, so the results of loops among `outputs` become invalid.
void addCheckpoints(mlir::Operation *end, mlir::ValueRange outputs, mlir::ValueRange variables,
                    Checkpointing policy);

/// Returns the result of `loop` that stacks the value `entry` of its body, or null.
mlir::Value findStack(LoopOp loop, mlir::Value entry);

} // namespace sphere
