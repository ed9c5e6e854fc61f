#pragma once

#include "mlir/IR/Diagnostics.h"

namespace sphere {

/// If MLIR's parser has met a word of `text` that it does not know, appends the nearest one that it
/// does. Always fails, so that as a handler it passes the diagnostic on.
mlir::LogicalResult addHint(mlir::Diagnostic &diagnostic, llvm::StringRef text);

/// As `suggest`, among the ops of the dialects that are loaded.
std::string suggestOp(llvm::StringRef name, mlir::MLIRContext *context);

/// Cuts long source lines down to what lies around their carets. A model's signature is one line.
std::string shortenExcerpts(llvm::StringRef messages);

} // namespace sphere
