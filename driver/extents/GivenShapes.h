// The option `shapes` fixes the open extents of a graph's arguments.

#pragma once

#include "dialect/ir/Dialect.h"

#include <map>

namespace sphere {

/// The first extents of arguments, by their names.
using GivenShapes = std::map<std::string, Shape>;

/// Reads text such as "x=8,w=4x4". It throws Error for a mistake.
GivenShapes parseShapes(llvm::StringRef text);

/// An argument as the graph spells it.
struct DeclaredInput {
  std::string name;
  Shape shape;
  bool isComplex;
};

/// The arguments must have their names.
std::vector<DeclaredInput> listDeclaredInputs(mlir::func::FuncOp function);

/// Fixes the open extents of `entries`, whose arguments must have their names, and verifies their
/// module. If that has open extents, it loses the functions that `entries` do not call.
mlir::LogicalResult applyShapes(llvm::ArrayRef<mlir::func::FuncOp> entries,
                                const GivenShapes &shapes);

} // namespace sphere
