#include "driver/extents/OpenSyntax.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBufferRef.h"

using namespace mlir;

namespace sphere {
namespace {

bool isInNumber(char c) { return llvm::isAlnum(c) || StringRef("+-.,() ").contains(c); }

bool touchesOpenTensor(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), isOpen) || llvm::any_of(op->getResultTypes(), isOpen);
}

} // namespace

bool mentionsOpenExtents(StringRef text) {
  if (isBytecode({text, ""}))
    return false;
  for (size_t at = 0; (at = text.find('?', at + 1)) != StringRef::npos;)
    if (StringRef before = text.take_front(at).rtrim();
        before.ends_with('<') || before.ends_with('x'))
      return true;
  return false;
}

std::string respellSplats(StringRef source) {
  constexpr StringLiteral kConstant = "arith.constant", kOpening = "dense<";
  std::string text = source.str();
  if (!mentionsOpenExtents(source))
    return text;
  for (size_t at = 0; (at = source.find(kConstant, at)) != StringRef::npos; ++at) {
    StringRef rest = source.substr(at + kConstant.size()).ltrim();
    if (!rest.consume_front(kOpening))
      continue;
    size_t first = source.size() - rest.size();
    size_t length = rest.take_while(isInNumber).size();
    if (length == 0 || !rest.substr(length).starts_with('>'))
      continue;
    text.replace(at, kConstant.size(), "sphere.splat  ");
    text.replace(first - kOpening.size(), kOpening.size(), "     \"");
    text[first + length] = '"';
  }
  return text;
}

LogicalResult restoreSplat(SplatOp op) {
  TypedAttr value;
  if (llvm::all_of(op.getNumber(), isInNumber)) {
    // The parser would report its own text as the place of a mistake.
    ScopedDiagnosticHandler silence(op.getContext(), [](Diagnostic &) { return success(); });
    std::string text;
    llvm::raw_string_ostream(text) << "dense<" << op.getNumber() << "> : " << op.getType();
    value = cast_or_null<TypedAttr>(parseAttribute(text, op.getContext()));
  }
  if (!value)
    return op.emitError() << "cannot fill " << op.getType() << " with " << op.getNumberAttr()
                          << "; a real number needs a decimal point, and a complex one is a pair";
  OpBuilder builder(op);
  op.replaceAllUsesWith(arith::ConstantOp::create(builder, op.getLoc(), value).getResult());
  op.erase();
  return success();
}

bool isOpen(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && !tensor.hasStaticShape();
}

bool hasOpenExtents(Operation *op) {
  auto isStatic = [](Operation *inner) {
    bool takesOpen = llvm::any_of(inner->getRegions(), [](Region &region) {
      return !region.empty() && llvm::any_of(region.getArgumentTypes(), isOpen);
    });
    return WalkResult(success(!takesOpen && !touchesOpenTensor(inner) &&
                              !isa<SplatOp, tensor::DimOp, tensor::CastOp>(inner)));
  };
  return op->walk(isStatic).wasInterrupted();
}

LogicalResult verifyStructure(ModuleOp module) {
  OwningOpRef<ModuleOp> copy = module.clone();
  copy->walk([](Operation *op) {
    if (!isa<ModelOp>(op) || !touchesOpenTensor(op) || op->getNumResults() != 1 ||
        op->getNumRegions() > 0)
      return;
    OpBuilder builder(op);
    op->replaceAllUsesWith(UnrealizedConversionCastOp::create(
        builder, op->getLoc(), op->getResultTypes(), op->getOperands()));
    op->erase();
  });
  return verify(*copy);
}

} // namespace sphere
