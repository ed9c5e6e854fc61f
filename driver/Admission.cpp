#include "driver/Admission.h"

#include "dialect/analysis/Graph.h"
#include "dialect/sharding/Mesh.h"
#include "driver/Resources.h"
#include "driver/extents/OpenSyntax.h"
#include "passes/loops/Loops.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

namespace sphere {
namespace {

/// `x` for a value written `%x`; empty for `%0`, and for all values of bytecode.
StringRef getWrittenName(Value value, const AsmParserState &state) {
  SMRange range;
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    if (const auto *block = state.getBlockDef(argument.getOwner()))
      range = block->arguments[argument.getArgNumber()].loc;
  } else if (const auto *definition = state.getOpDef(value.getDefiningOp())) {
    for (const auto &group : definition->resultGroups)
      if (group.startIndex <= cast<OpResult>(value).getResultNumber())
        range = group.definition.loc;
  }
  StringRef text(range.Start.getPointer(), range.End.getPointer() - range.Start.getPointer());
  return text.consume_front("%") && !text.empty() && !llvm::isDigit(text.front()) ? text : "";
}

/// Calls and loops stay as they were written, so a copy without them is checked.
LogicalResult verifyWritten(func::FuncOp function, bool warns) {
  OwningOpRef<func::FuncOp> copy;
  if (hasControlFlow(function)) {
    copy = function = cast<func::FuncOp>(OpBuilder(function).clone(*function));
    if (failed(lowerControlFlow(function)))
      return failure();
  }
  if (failed(verifyGraph(function)))
    return failure();
  if (warns)
    reportWarnings(function);
  return success();
}

} // namespace

// Names by position are stored too, as the printer would call such an argument `%arg0`.
void nameBoundary(func::FuncOp function, const AsmParserState &state) {
  if (!function.getBody().hasOneBlock())
    return;
  Builder builder(function);
  for (auto [i, argument] : llvm::enumerate(function.getArguments()))
    if (StringRef name = getWrittenName(argument, state); !function.getArgAttr(i, kNameAttr))
      function.setArgAttr(i, kNameAttr,
                          builder.getStringAttr(name.empty() ? "input" + Twine(i) : name));
  OperandRange results = function.front().back().getOperands().take_front(function.getNumResults());
  llvm::StringSet<> taken;
  auto getName = [&](size_t i) {
    auto given = function.getResultAttrOfType<StringAttr>(i, kNameAttr);
    return given ? given.str() : "output" + std::to_string(i);
  };
  for (size_t i = 0; i < results.size(); ++i)
    taken.insert(getName(i));
  for (auto [i, result] : llvm::enumerate(results)) {
    StringRef name = getWrittenName(result, state);
    bool isNew =
        !name.empty() && !function.getResultAttr(i, kNameAttr) && taken.insert(name).second;
    function.setResultAttr(i, kNameAttr, builder.getStringAttr(isNew ? name.str() : getName(i)));
  }
}

OwningOpRef<ModuleOp> readModule(const llvm::SourceMgr &sources, MLIRContext *context,
                                 AsmParserState &state, FallbackAsmResourceMap *resources) {
  const llvm::MemoryBuffer &source = *sources.getMemoryBuffer(sources.getMainFileID());
  ParserConfig config(context, /*verifyAfterParse=*/false, resources);
  Block block;
  if (failed(isBytecode(source) ? readBytecodeFile(source, &block, config)
                                : parseAsmSourceFile(sources, &block, config, &state)))
    return nullptr;
  OwningOpRef<ModuleOp> module = mlir::detail::constructContainerOpForParserIfNecessary<ModuleOp>(
      &block, context, FileLineColLoc::get(context, source.getBufferIdentifier(), 0, 0));
  if (!module || failed(hasOpenExtents(*module) ? verifyStructure(*module) : verify(*module)) ||
      failed(inlineResources(*module->getBody())))
    return nullptr;
  module->walk([&](Operation *op) {
    StringRef name = op->getNumResults() > 0 ? getWrittenName(op->getResult(0), state) : "";
    if (!name.empty() && !isa<NameLoc>(op->getLoc()))
      op->setLoc(NameLoc::get(StringAttr::get(context, "%" + name), op->getLoc()));
  });
  return module;
}

LogicalResult admit(ArrayRef<func::FuncOp> entries, StringRef meshSizes, const GivenShapes &shapes,
                    const AsmParserState &state, bool warns) {
  for (func::FuncOp function : entries)
    nameBoundary(function, state);
  if (failed(applyShapes(entries, shapes)))
    return failure();
  bool areValid = true;
  for (func::FuncOp function : entries)
    areValid &= succeeded(upgradeGraph(function)) && succeeded(resizeMesh(function, meshSizes)) &&
                succeeded(verifyWritten(function, warns));
  return success(areValid);
}

} // namespace sphere
