// A sharding can be checked only against its mesh and its tensor, so these checks work on whole
// functions.

#pragma once

#include "dialect/sharding/Mesh.h"

namespace sphere {

/// Checks a sharding that a user wrote for a tensor of `shape`.
mlir::LogicalResult verifyUserSharding(const Mesh &mesh, ShardingAttr sharding,
                                       llvm::ArrayRef<int64_t> shape, mlir::Location location);

/// Checks every sharding of `function` against its tensor and the mesh. This is no op verifier,
/// because the sizes of the mesh may be overridden after parsing.
mlir::LogicalResult verifyShardings(mlir::func::FuncOp function);

/// Checks that a verified function, which was printed as the program of one rank and may have been
/// edited, still fits its shards and its messages.
mlir::LogicalResult verifyRankProgram(mlir::func::FuncOp function);

} // namespace sphere
