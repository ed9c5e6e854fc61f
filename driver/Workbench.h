#pragma once

#include "driver/extents/GivenShapes.h"

#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/SourceMgr.h"

namespace sphere {

/// An MLIR context whose diagnostics become the message of an Error.
class Workbench {
public:
  Workbench();

  mlir::MLIRContext *getContext() { return &context; }

  /// Throws what was reported since the last check, if `result` is a failure.
  void check(mlir::LogicalResult result);
  /// Throws `message`, located and after whatever else was reported.
  void fail(mlir::Location location, const llvm::Twine &message);

  std::string collectWarnings(mlir::func::FuncOp function);

  /// Null after reporting an error.
  mlir::Attribute parseAttribute(const llvm::Twine &text);

  /// Parses and verifies a module, and returns it with only one function: `function`, or else the
  /// only one that no other calls. Its calls and loops are lowered. `meshSizes` override those of
  /// the mesh.
  mlir::OwningOpRef<mlir::ModuleOp> parseGraph(llvm::StringRef source, llvm::StringRef sourceName,
                                               llvm::StringRef function, llvm::StringRef meshSizes,
                                               const GivenShapes &shapes = {});

  /// Returns the arguments of the function that `parseGraph` would choose, if any of them has an
  /// open extent. It throws Error for a graph that cannot be read.
  static std::vector<DeclaredInput>
  listOpenInputs(llvm::StringRef source, llvm::StringRef sourceName, llvm::StringRef function);

private:
  /// Parses a module, and passes the chosen function to `finish`.
  mlir::OwningOpRef<mlir::ModuleOp>
  read(llvm::StringRef source, llvm::StringRef sourceName, llvm::StringRef function,
       llvm::function_ref<void(mlir::func::FuncOp, mlir::AsmParserState &)> finish);

  mlir::MLIRContext context;
  llvm::SourceMgr sources;
  std::string messages;
  llvm::raw_string_ostream stream{messages};
  mlir::SourceMgrDiagnosticHandler handler{sources, &context, stream};
};

/// Reads a grid as a graph writes it. The brackets may be left out. Throws Error.
tables::Grid parseGrid(llvm::StringRef text);

inline mlir::func::FuncOp getFunction(mlir::ModuleOp graph) {
  return *graph.getOps<mlir::func::FuncOp>().begin();
}

} // namespace sphere
