#include "dialect/Syntax.h"

#include "mlir/IR/Builders.h"

using namespace mlir;

namespace sphere {

// By hand, since the generated parser for clauses in any order accepts one without a value.
ParseResult parseDiscoClauses(OpAsmParser &parser, NormAttr &norm, FloatAttr &cutoff,
                              IntegerAttr &groups, RulesAttr &rules, AlgorithmAttr &algorithm,
                              MixAttr &mix, ScheduleAttr &schedule) {
  Builder &builder = parser.getBuilder();
  auto parseValue = [&](StringRef clause) -> ParseResult {
    if (clause == "norm")
      return parser.parseCustomAttributeWithFallback(norm);
    if (clause == "rules")
      return parser.parseCustomAttributeWithFallback(rules);
    if (clause == "algorithm")
      return parser.parseCustomAttributeWithFallback(algorithm);
    if (clause == "mix")
      return parser.parseCustomAttributeWithFallback(mix);
    if (clause == "schedule")
      return parser.parseCustomAttributeWithFallback(schedule);
    if (clause == "groups")
      return parser.parseAttribute(groups, builder.getI64Type());
    if (clause == "cutoff")
      return parser.parseAttribute(cutoff, builder.getF64Type());
    return parser.emitError(parser.getNameLoc())
           << "has no clause '" << clause
           << "'; expected norm, cutoff, groups, rules, algorithm, mix or schedule";
  };
  SmallVector<StringRef> seen;
  for (StringRef clause; succeeded(parser.parseOptionalKeyword(&clause)); seen.push_back(clause)) {
    if (llvm::is_contained(seen, clause))
      return parser.emitError(parser.getNameLoc()) << "has the clause '" << clause << "' twice";
    if (parseValue(clause))
      return failure();
  }
  return success();
}

void printDiscoClauses(OpAsmPrinter &printer, Operation *, NormAttr norm, FloatAttr cutoff,
                       IntegerAttr groups, RulesAttr rules, AlgorithmAttr algorithm, MixAttr mix,
                       ScheduleAttr schedule) {
  auto printEnum = [&](StringRef clause, auto attribute) {
    if (attribute)
      printer << " " << clause << " " << stringifyEnum(attribute.getValue());
  };
  printEnum("norm", norm);
  if (cutoff) {
    printer << " cutoff ";
    printer.printAttributeWithoutType(cutoff);
  }
  if (groups && groups.getInt() != 1)
    printer << " groups " << groups.getInt();
  printEnum("rules", rules);
  printEnum("algorithm", algorithm);
  printEnum("mix", mix);
  printEnum("schedule", schedule);
}

ParseResult parseIndexedOperands(OpAsmParser &parser,
                                 SmallVectorImpl<OpAsmParser::UnresolvedOperand> &operands,
                                 SmallVectorImpl<Type> &types, ArrayAttr &axes) {
  SmallVector<Attribute> lists;
  do {
    OpAsmParser::UnresolvedOperand operand;
    OptionalParseResult parsed = parser.parseOptionalOperand(operand);
    if (!parsed.has_value())
      break;
    operands.push_back(operand);
    if (failed(*parsed) || !lists.emplace_back(DenseI64ArrayAttr::parse(parser, {})) ||
        parser.parseColonType(types.emplace_back()))
      return failure();
  } while (succeeded(parser.parseOptionalComma()));
  axes = parser.getBuilder().getArrayAttr(lists);
  return success();
}

void printIndexedOperands(OpAsmPrinter &printer, Operation *, OperandRange operands, TypeRange,
                          ArrayAttr axes) {
  llvm::interleaveComma(llvm::zip(operands, axes), printer, [&](auto entry) {
    auto [operand, list] = entry;
    printer << operand;
    cast<DenseI64ArrayAttr>(list).print(printer);
    printer << " : " << operand.getType();
  });
}

} // namespace sphere
