// A kernel is a list of primitives that run as one pass over memory. These functions say what it
// holds, where it writes, and when two kernels need the same code.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// In program order.
llvm::SmallVector<mlir::Operation *> listPrimitives(KernelOp kernel);

/// The op whose results `op` writes, or null. For a piece of an `assemble` it is that op.
mlir::Operation *getWritten(mlir::Operation *op);

/// Where in the tensor that `kernel` writes its own result begins, along each axis.
Shape getWrittenOrigin(KernelOp kernel);

/// Whether the kernel is one primitive on the kernel's own operands and result, as a call needs.
bool isLonePrimitive(KernelOp kernel);

/// Equal for kernels with the same primitives, types, schedule and way of writing their results.
/// Locations and notes do not count.
using KernelKey = std::vector<intptr_t>;
KernelKey getKey(KernelOp kernel);

} // namespace sphere
