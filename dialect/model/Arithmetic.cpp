#include "dialect/model/Arithmetic.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;

namespace sphere {
namespace {

constexpr StringLiteral kLiterals = "literals";

/// Returns how many parts the entry of `literals` has, which is 0 for an operand.
int64_t countLiteralParts(Attribute entry) {
  auto number = dyn_cast<DenseF64ArrayAttr>(entry);
  return number ? number.size() : 0;
}

bool isOutcomeComplex(Outcome outcome, TypeRange operands, ArrayRef<Attribute> literals) {
  if (outcome != Outcome::LikeTerms)
    return outcome == Outcome::Complex;
  return llvm::any_of(operands,
                      [](Type type) { return isa<ComplexType>(getElementTypeOrSelf(type)); }) ||
         llvm::any_of(literals, [](Attribute entry) { return countLiteralParts(entry) == 2; });
}

ArrayRef<Attribute> getLiterals(Operation *op) {
  auto literals = op->getAttrOfType<ArrayAttr>(kLiterals);
  return literals ? literals.getValue() : ArrayRef<Attribute>();
}

/// Reads `0.5`, or `(0.0, 1.0)` for a complex number.
ParseResult parseLiteral(OpAsmParser &parser, SmallVectorImpl<Attribute> &literals) {
  bool isPair = succeeded(parser.parseOptionalLParen());
  SmallVector<double, 2> parts(isPair ? 2 : 1);
  if (parser.parseFloat(parts[0]) ||
      (isPair && (parser.parseComma() || parser.parseFloat(parts[1]) || parser.parseRParen())))
    return failure();
  literals.push_back(parser.getBuilder().getDenseF64ArrayAttr(parts));
  return success();
}

/// The result has the shape of the first operand that is no scalar. The verifier checks the rest.
Type guessResultType(ArrayRef<Type> operands, bool isComplex) {
  const Type *widest = llvm::find_if(operands, [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return !tensor || tensor.getRank() > 0;
  });
  auto tensor = dyn_cast<RankedTensorType>(widest == operands.end() ? operands.front() : *widest);
  if (!tensor)
    return *widest;
  Type element = tensor.getElementType();
  if (auto complex = dyn_cast<ComplexType>(element))
    element = complex.getElementType();
  return tensor.clone(isComplex && element.isFloat() ? ComplexType::get(widen(element)) : element);
}

} // namespace

SmallVector<ArithmeticTerm> listTerms(Operation *op) {
  auto terms =
      llvm::map_to_vector(op->getOperands(), [](Value x) { return ArithmeticTerm{x, {}}; });
  for (auto [place, entry] : llvm::enumerate(getLiterals(op)))
    if (auto number = dyn_cast<DenseF64ArrayAttr>(entry))
      terms.insert(terms.begin() + place, {nullptr, number.asArrayRef()});
  return terms;
}

ParseResult parseArithmetic(OpAsmParser &parser, OperationState &state, Outcome outcome) {
  SmallVector<OpAsmParser::UnresolvedOperand> operands;
  SmallVector<Attribute> literals;
  auto parseTerm = [&]() -> ParseResult {
    OpAsmParser::UnresolvedOperand operand;
    OptionalParseResult found = parser.parseOptionalOperand(operand);
    if (!found.has_value())
      return parseLiteral(parser, literals);
    operands.push_back(operand);
    literals.push_back(parser.getBuilder().getUnitAttr());
    return *found;
  };
  SmallVector<Type> types;
  if (parser.parseCommaSeparatedList(parseTerm) || parser.parseOptionalAttrDict(state.attributes) ||
      parser.parseColonTypeList(types))
    return failure();
  if (operands.empty())
    return parser.emitError(parser.getNameLoc(), "expects a tensor among its terms");
  if (types.size() == 1)
    types.resize(operands.size(), Type(types.front()));
  if (parser.resolveOperands(operands, types, parser.getNameLoc(), state.operands))
    return failure();
  if (literals.size() > operands.size())
    state.attributes.set(kLiterals, parser.getBuilder().getArrayAttr(literals));
  Type result = guessResultType(types, isOutcomeComplex(outcome, types, literals));
  if (succeeded(parser.parseOptionalArrow()) && parser.parseType(result))
    return failure();
  state.addTypes(result);
  return success();
}

void printArithmetic(OpAsmPrinter &printer, Operation *op) {
  printer << ' ';
  llvm::interleaveComma(listTerms(op), printer, [&](const ArithmeticTerm &term) {
    if (term.operand)
      return printer.printOperand(term.operand);
    printer << (term.isComplex() ? "(" : "");
    llvm::interleaveComma(term.number, printer,
                          [&](double part) { printer.printFloat(APFloat(part)); });
    printer << (term.isComplex() ? ")" : "");
  });
  printer.printOptionalAttrDict(op->getAttrs(), {kLiterals});
  OperandRange operands = op->getOperands();
  printer << " : "
          << (llvm::all_equal(operands.getTypes()) ? operands.take_front() : operands).getTypes();
}

bool givesComplex(Operation *op, Outcome outcome) {
  return isOutcomeComplex(outcome, op->getOperandTypes(), getLiterals(op));
}

FailureOr<Shape> inferArithmeticShape(Operation *op, size_t termCount) {
  ArrayRef<Attribute> literals = getLiterals(op);
  size_t numbers = llvm::count_if(literals, [](Attribute entry) {
    return countLiteralParts(entry) == 1 || countLiteralParts(entry) == 2;
  });
  if (op->getNumOperands() + numbers != termCount)
    return op->emitOpError() << "expects " << termCount << " terms, but got "
                             << op->getNumOperands() + numbers;
  if (!literals.empty() &&
      (literals.size() != termCount ||
       llvm::count_if(literals, llvm::IsaPred<UnitAttr>) != op->getNumOperands()))
    return op->emitOpError("expects 'literals' to hold a unit for each operand, and the parts of "
                           "each number");
  if (isa<FromPartsOp>(op) && llvm::any_of(listTerms(op), std::mem_fn(&ArithmeticTerm::isComplex)))
    return op->emitOpError("expects both parts to be real");
  Value widest = op->getOperand(0);
  for (Value operand : op->getOperands()) {
    if (getRank(widest) == 0)
      widest = operand;
    if (getRank(operand) > 0 && getShape(operand) != getShape(widest))
      return op->emitOpError() << "expects scalars or operands of one shape, but got "
                               << widest.getType() << " and " << operand.getType()
                               << "; use broadcast to repeat one of them";
  }
  return Shape(getShape(widest));
}

StringRef findArithmeticOp(StringRef name) {
  return llvm::StringSwitch<StringRef>(name)
      .Case("arith.addf", AddOp::getOperationName())
      .Case("arith.subf", SubOp::getOperationName())
      .Case("arith.mulf", MulOp::getOperationName())
      .Case("arith.divf", DivOp::getOperationName())
      .Case("arith.negf", NegateOp::getOperationName())
      .Case("math.absf", ModulusOp::getOperationName())
      .Case("math.exp", ExponentialOp::getOperationName())
      .Default("");
}

std::string adviseOnComplex(StringRef name) {
  if (StringRef ours = name == "math.fma" ? MulAddOp::getOperationName() : findArithmeticOp(name);
      !ours.empty())
    return "; for complex tensors, write " + ours.str();
  if (name.starts_with("arith.max") || name.starts_with("arith.min") || name == "arith.cmpf" ||
      name == "math.clampf")
    return "; complex numbers have no order, so use their sphere.abs or sphere.real";
  return "; apply it to the parts that sphere.real and sphere.imag give, and join them again with "
         "sphere.complex";
}

} // namespace sphere
