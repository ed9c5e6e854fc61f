// Both tools and all hosts let a graph in by the same two steps. They read it, as text or as
// bytecode, and then check each function and give names to its arguments and results. MLIR forgets
// what the text called a value, so the names are stored in the IR, where they outlast the passes.

#pragma once

#include "driver/extents/GivenShapes.h"

#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/IR/AsmState.h"

namespace sphere {

/// Reads the main buffer of `sources`, which has been through `respellSplats`, and returns null
/// after reporting an error. An op that defines `%x` gets a NameLoc "%x" around its location. An op
/// with open extents is not yet verified.
mlir::OwningOpRef<mlir::ModuleOp> readModule(const llvm::SourceMgr &sources,
                                             mlir::MLIRContext *context,
                                             mlir::AsmParserState &state,
                                             mlir::FallbackAsmResourceMap *resources = nullptr);

/// An argument or a result without a `sphere.name` gets the name that it has in the text, or else
/// one by its position.
void nameBoundary(mlir::func::FuncOp function, const mlir::AsmParserState &state);

/// Names the boundaries of `entries`, fixes their open extents, overrides the sizes of the mesh,
/// and verifies the graphs. With `warns`, it also reports what is legal but likely not meant.
mlir::LogicalResult admit(llvm::ArrayRef<mlir::func::FuncOp> entries, llvm::StringRef meshSizes,
                          const GivenShapes &shapes, const mlir::AsmParserState &state,
                          bool warns = false);

} // namespace sphere
