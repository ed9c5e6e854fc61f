// Results that update an argument: the host may pass the same memory for both.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// Checks the results that name an argument, by `sphere.updates` or `sphere.gradient_of`.
mlir::LogicalResult verifyUpdates(mlir::func::FuncOp function);

/// Null if that result of a verified function updates none.
mlir::BlockArgument getUpdatedArgument(mlir::func::FuncOp function, unsigned result);

/// Whether a result of the kernel may lie where one of its operands does. It must then write no
/// element twice.
bool overwritesOperand(KernelOp kernel);

} // namespace sphere
