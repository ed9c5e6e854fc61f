// An extent that is written `?` is open. Sphere's ops, and MLIR's constants, need static shapes, so
// these functions carry a graph with open extents from its text to the point where they are fixed.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// Whether the type of a tensor in `text` seems to have an open extent.
bool mentionsOpenExtents(llvm::StringRef text);

/// MLIR's parser refuses `arith.constant dense<0.0>` of an open shape. If `source` is text with
/// open extents, this writes each such constant as a `sphere.splat`, and keeps all lines and
/// columns.
std::string respellSplats(llvm::StringRef source);
/// Turns the op back into a constant, once its shape is static.
mlir::LogicalResult restoreSplat(SplatOp op);

bool isOpen(mlir::Type type);
/// Whether `op` or an op inside it has an open extent, or deals with such extents.
bool hasOpenExtents(mlir::Operation *op);

/// Verifies all but those ops of sphere that have open extents.
mlir::LogicalResult verifyStructure(mlir::ModuleOp module);

} // namespace sphere
