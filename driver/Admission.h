// Both tools and all hosts let a graph in by the same two steps. They read it, as text or as
// bytecode, and then check each function and give names to its arguments and results. MLIR forgets
// what the text called a value, so the names are stored in the IR, where they outlast the passes.

#pragma once

#include "dialect/ir/Dialect.h"

#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/IR/AsmState.h"

namespace sphere {

/// Reads the main buffer of `sources`, and returns null after reporting an error. An op that
/// defines `%x` gets a NameLoc "%x" around its location.
mlir::OwningOpRef<mlir::ModuleOp> readModule(const llvm::SourceMgr &sources,
                                             const mlir::ParserConfig &config,
                                             mlir::AsmParserState &state);

/// Overrides the sizes of the mesh, and verifies the graph. An argument or a result without a
/// `sphere.name` gets the name that it has in the text, or else one by its position. With
/// `warns`, it also reports what is legal but likely not meant.
mlir::LogicalResult admit(mlir::func::FuncOp function, llvm::StringRef meshSizes,
                          const mlir::AsmParserState &state, bool warns = false);

} // namespace sphere
