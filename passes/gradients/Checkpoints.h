// The backward pass of a loop needs the carried values of every trip, so the loop stacks them. A
// loop of n k trips is first made a loop of n trips around one of k. Only the outer one then stacks
// its values, the checkpoints. Each trip of its backward pass runs the inner loop again from one of
// them, so n + k values are held. More levels hold fewer, and each runs the body once more.

#pragma once

#include "dialect/loops/Loops.h"

namespace sphere {

/// Prepares the loops in front of `end` through which `outputs` depend on `variables`. It replaces
/// them, so the results of loops among `outputs` become invalid. With 0 `levels`, each loop gets
/// the fewest that hold a bounded number of values.
void addCheckpoints(mlir::Operation *end, mlir::ValueRange outputs, mlir::ValueRange variables,
                    int64_t levels);

/// Returns the stack of a prepared loop's carried value with the number `index`.
mlir::Value findCheckpoints(LoopOp loop, unsigned index);

} // namespace sphere
