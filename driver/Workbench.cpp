#include "driver/Workbench.h"

#include "codegen/cpu/machine/Lowering.h"
#include "dialect/analysis/Graph.h"
#include "dialect/interpreter/Interpreter.h"
#include "dialect/sharding/Mesh.h"
#include "driver/Admission.h"
#include "driver/Hints.h"
#include "driver/SourceText.h"
#include "driver/extents/OpenSyntax.h"
#include "passes/loops/Loops.h"
#include "runtime/Error.h"
#include "runtime/Spelling.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace sphere {
namespace {

func::FuncOp selectFunction(ModuleOp module, StringRef sourceName, StringRef wanted) {
  auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
  if (functions.empty())
    throw Error(sourceName.str() + ": error: the graph has no func.func");
  if (wanted.empty())
    functions = listEntryPoints(module);
  if (wanted.empty() && llvm::any_of(functions, [](func::FuncOp f) { return f.isPublic(); }))
    llvm::erase_if(functions, [](func::FuncOp f) { return !f.isPublic(); });
  for (func::FuncOp function : functions)
    if (wanted.empty() ? functions.size() == 1 : function.getName() == wanted)
      return function;
  auto names = llvm::map_range(functions, [](func::FuncOp f) { return f.getName(); });
  throw Error(sourceName.str() + ": error: " +
              (wanted.empty() ? "use the option 'function' to choose one of: "
                              : "no function is named '" + wanted.str() + "'; the graph has: ") +
              llvm::join(names, ", ") + suggest(wanted, names));
}

} // namespace

Workbench::Workbench() : context(MLIRContext::Threading::DISABLED) {
  DialectRegistry registry;
  registerDialects(registry);
  interpreter::registerModels(registry);
  cpu::registerTranslations(registry);
  context.appendDialectRegistry(registry);
  context.loadDialect<SphereDialect>();
  context.printOpOnDiagnostic(false);
}

void Workbench::check(LogicalResult result) {
  std::string reported = std::exchange(messages, "");
  if (failed(result))
    throw Error(shortenExcerpts(StringRef(reported).rtrim()));
}

void Workbench::fail(Location location, const Twine &message) {
  emitError(location, message).report();
  check(failure());
}

std::string Workbench::collectWarnings(func::FuncOp function) {
  reportWarnings(function);
  return shortenExcerpts(std::exchange(messages, ""));
}

Attribute Workbench::parseAttribute(const Twine &text) {
  std::string joined = text.str();
  ScopedDiagnosticHandler hints(&context,
                                [&](Diagnostic &found) { return addHint(found, joined); });
  if (failed(verifyNesting(joined, "<attribute>", &context)))
    return nullptr;
  return mlir::parseAttribute(joined, &context);
}

tables::Grid parseGrid(StringRef text) {
  text = text.trim();
  text.consume_front("#sphere.grid");
  Workbench workbench;
  Attribute grid = workbench.parseAttribute(
      text.starts_with("<") ? "#sphere.grid" + text.str() : "#sphere.grid<" + text.str() + ">");
  workbench.check(success(bool(grid)));
  return cast<GridAttr>(grid).getValue();
}

OwningOpRef<ModuleOp> Workbench::read(StringRef source, StringRef sourceName, StringRef function,
                                      function_ref<void(func::FuncOp, AsmParserState &)> finish) {
  if (source.starts_with("\177ELF"))
    throw Error(sourceName.str() + ": error: this is no graph; if it is a saved program, load it "
                                   "from its file instead of compiling it");
  unsigned buffer = sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(decodeSource(source, sourceName), sourceName), SMLoc());
  source = sources.getMemoryBuffer(buffer)->getBuffer();
  ScopedDiagnosticHandler hints(&context,
                                [&](Diagnostic &found) { return addHint(found, source); });
  check(success(isBytecode({source, sourceName}) ||
                succeeded(verifyNesting(source, sourceName, &context))));
  // Errors still quote the text as it was written.
  std::string respelt = respellSplats(source);
  llvm::SourceMgr parsed;
  parsed.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(respelt, sourceName), SMLoc());
  AsmParserState state;
  OwningOpRef<ModuleOp> module = readModule(parsed, &context, state);
  check(success(bool(module)));
  finish(selectFunction(*module, sourceName, function), state);
  return module;
}

OwningOpRef<ModuleOp> Workbench::parseGraph(StringRef source, StringRef sourceName,
                                            StringRef function, StringRef meshSizes,
                                            const GivenShapes &shapes) {
  return read(source, sourceName, function, [&](func::FuncOp chosen, AsmParserState &state) {
    check(admit(chosen, meshSizes, shapes, state));
    check(lowerControlFlow(chosen));
    Operation *mesh = Mesh::of(chosen).getOp();
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*chosen->getBlock())))
      if (&op != chosen && &op != mesh)
        op.erase();
  });
}

std::vector<DeclaredInput> Workbench::listOpenInputs(StringRef source, StringRef sourceName,
                                                     StringRef function) {
  std::vector<DeclaredInput> inputs;
  if (source.contains('?') || isBytecode({source, sourceName}))
    Workbench().read(source, sourceName, function, [&](func::FuncOp chosen, AsmParserState &state) {
      nameBoundary(chosen, state);
      if (chosen.getBody().hasOneBlock() && llvm::any_of(chosen.getArgumentTypes(), isOpen))
        inputs = listDeclaredInputs(chosen);
    });
  return inputs;
}

} // namespace sphere
