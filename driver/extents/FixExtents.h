// Sphere compiles for static shapes, so the open extents of a graph are fixed before anything else
// happens to it. Those of the arguments are given. All others follow from the ops' shape rules, and
// from the extents that an op needs to be equal.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// Gives the arguments of `function` the static `types`, and all its other tensors the shapes that
/// follow. Each call gets a copy of its callee, for its own shapes. The module must have passed
/// `verifyStructure`, and has yet to be verified afterwards.
mlir::LogicalResult fixExtents(mlir::func::FuncOp function, mlir::TypeRange types);

} // namespace sphere
