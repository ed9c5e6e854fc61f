#include "driver/Admission.h"

#include "dialect/analysis/Graph.h"
#include "dialect/sharding/Mesh.h"
#include "driver/Resources.h"
#include "passes/loops/Loops.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Bytecode/BytecodeReader.h"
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

/// Names by position are stored too, as the printer would call such an argument `%arg0`.
void nameBoundary(func::FuncOp function, const AsmParserState &state) {
  Builder builder(function);
  runtime::Signature signature = getSignature(function);
  for (auto [i, argument, input] : llvm::enumerate(function.getArguments(), signature.inputs)) {
    StringRef name = getWrittenName(argument, state);
    bool isNew = !name.empty() && !function.getArgAttr(i, kNameAttr);
    function.setArgAttr(i, kNameAttr, builder.getStringAttr(isNew ? name : input.name));
  }
  llvm::StringSet<> taken;
  for (const runtime::TensorInfo &output : signature.outputs)
    taken.insert(output.name);
  for (auto [i, result, output] :
       llvm::enumerate(function.front().back().getOperands(), signature.outputs)) {
    StringRef name = getWrittenName(result, state);
    bool isNew =
        !name.empty() && !function.getResultAttr(i, kNameAttr) && taken.insert(name).second;
    function.setResultAttr(i, kNameAttr, builder.getStringAttr(isNew ? name : output.name));
  }
}

/// Calls and loops stay as they were written, so a copy without them is checked.
LogicalResult verifyWritten(func::FuncOp function, bool warns = false) {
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

OwningOpRef<ModuleOp> readModule(const llvm::SourceMgr &sources, const ParserConfig &config,
                                 AsmParserState &state) {
  const llvm::MemoryBuffer &source = *sources.getMemoryBuffer(sources.getMainFileID());
  MLIRContext *context = config.getContext();
  Block block;
  if (failed(isBytecode(source) ? readBytecodeFile(source, &block, config)
                                : parseAsmSourceFile(sources, &block, config, &state)) ||
      failed(inlineResources(block)))
    return nullptr;
  block.walk([&](Operation *op) {
    StringRef name = op->getNumResults() > 0 ? getWrittenName(op->getResult(0), state) : "";
    if (!name.empty() && !isa<NameLoc>(op->getLoc()))
      op->setLoc(NameLoc::get(StringAttr::get(context, "%" + name), op->getLoc()));
  });
  return mlir::detail::constructContainerOpForParserIfNecessary<ModuleOp>(
      &block, context, FileLineColLoc::get(context, source.getBufferIdentifier(), 0, 0));
}

LogicalResult admit(func::FuncOp function, StringRef meshSizes, const AsmParserState &state,
                    bool warns) {
  if (failed(upgradeGraph(function)) || failed(resizeMesh(function, meshSizes)) ||
      failed(verifyWritten(function)))
    return failure();
  nameBoundary(function, state);
  return verifyWritten(function, warns);
}

} // namespace sphere
