#include "dialect/ir/Syntax.h"

#include "runtime/Spelling.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace sphere {

namespace {

/// A keyword and, unless it is a flag, its value.
template <typename Attr> struct Clause {
  StringRef name;
  Attr &value;
};

template <typename Attr> Clause(const char *, Attr &) -> Clause<Attr>;

template <typename Attr> ParseResult parseValue(OpAsmParser &parser, Attr &value) {
  Builder &builder = parser.getBuilder();
  if constexpr (std::is_same_v<Attr, UnitAttr>)
    return success(bool(value = builder.getUnitAttr()));
  else if constexpr (std::is_same_v<Attr, IntegerAttr>)
    return parser.parseAttribute(value, builder.getI64Type());
  else if constexpr (std::is_same_v<Attr, FloatAttr>)
    return parser.parseAttribute(value, builder.getF64Type());
  else
    return parser.parseCustomAttributeWithFallback(value);
}

// By hand, since the generated parser for clauses in any order accepts one without a value.
template <typename... Attrs>
ParseResult parseClauses(OpAsmParser &parser, Clause<Attrs>... clauses) {
  SmallVector<StringRef> names = {clauses.name...};
  SmallVector<StringRef> seen;
  for (StringRef name; succeeded(parser.parseOptionalKeyword(&name)); seen.push_back(name)) {
    if (llvm::is_contained(seen, name))
      return parser.emitError(parser.getNameLoc()) << "has the clause '" << name << "' twice";
    if (!llvm::is_contained(names, name))
      return parser.emitError(parser.getNameLoc())
             << "has no clause '" << name << "'; expected "
             << llvm::join(ArrayRef(names).drop_back(), ", ") << (names.size() > 1 ? " or " : "")
             << names.back() << suggest(name, names);
    if (((clauses.name == name && parseValue(parser, clauses.value)) || ...))
      return failure();
  }
  return success();
}

template <typename Attr> void printClause(OpAsmPrinter &printer, Clause<Attr> clause) {
  if (!clause.value)
    return;
  printer << " " << clause.name;
  if constexpr (std::is_same_v<Attr, IntegerAttr> || std::is_same_v<Attr, FloatAttr>)
    (printer << " ").printAttributeWithoutType(clause.value);
  else if constexpr (!std::is_same_v<Attr, UnitAttr>)
    printer << " " << stringifyEnum(clause.value.getValue());
}

/// Both take the same list of clauses, so that parsing and printing cannot disagree.
auto with(OpAsmParser &parser) {
  return [&](auto... clauses) { return parseClauses(parser, clauses...); };
}
auto with(OpAsmPrinter &printer) {
  return [&](auto... clauses) { (printClause(printer, clauses), ...); };
}

auto visitDisco(auto visit, NormAttr &norm, FloatAttr &cutoff, IntegerAttr &groups,
                RulesAttr &rules, AlgorithmAttr &algorithm, auto... more) {
  return visit(Clause{"norm", norm}, Clause{"cutoff", cutoff}, Clause{"groups", groups},
               Clause{"rules", rules}, Clause{"algorithm", algorithm}, more...);
}

auto visitAttention(auto visit, IntegerAttr &heads, FloatAttr &scale, auto... more) {
  return visit(Clause{"heads", heads}, Clause{"scale", scale}, more...);
}

auto visitSht(auto visit, UnitAttr &vector, HarmonicNormAttr &norm, UnitAttr &noPhase,
              RulesAttr &rules, FunctionsAttr &functions, auto... more) {
  return visit(Clause{"vector", vector}, more..., Clause{"norm", norm}, Clause{"no_phase", noPhase},
               Clause{"rules", rules}, Clause{"functions", functions});
}

auto visitTruncation(auto visit, IntegerAttr &lmax, IntegerAttr &mmax, UnitAttr &exact,
                     auto... more) {
  return visit(more..., Clause{"lmax", lmax}, Clause{"mmax", mmax}, Clause{"exact", exact});
}

auto visitGroupFft(auto visit, IntegerAttr &bandwidth, UnitAttr &real, UnitAttr &forGrad,
                   FunctionsAttr &functions) {
  return visit(Clause{"real", real}, Clause{"bandwidth", bandwidth}, Clause{"for_grad", forGrad},
               Clause{"functions", functions});
}

} // namespace

ParseResult parseDiscoClauses(OpAsmParser &parser, NormAttr &norm, FloatAttr &cutoff,
                              IntegerAttr &groups, RulesAttr &rules, AlgorithmAttr &algorithm,
                              MixAttr &mix, ScheduleAttr &schedule) {
  return visitDisco(with(parser), norm, cutoff, groups, rules, algorithm, Clause{"mix", mix},
                    Clause{"schedule", schedule});
}

void printDiscoClauses(OpAsmPrinter &printer, Operation *, NormAttr norm, FloatAttr cutoff,
                       IntegerAttr groups, RulesAttr rules, AlgorithmAttr algorithm, MixAttr mix,
                       ScheduleAttr schedule) {
  if (groups && groups.getInt() == 1)
    groups = {};
  visitDisco(with(printer), norm, cutoff, groups, rules, algorithm, Clause{"mix", mix},
             Clause{"schedule", schedule});
}

ParseResult parseDiscoFactorClauses(OpAsmParser &parser, NormAttr &norm, FloatAttr &cutoff,
                                    IntegerAttr &groups, RulesAttr &rules, AlgorithmAttr &algorithm,
                                    UnitAttr &transposed, UnitAttr &bias) {
  return visitDisco(with(parser), norm, cutoff, groups, rules, algorithm,
                    Clause{"transposed", transposed}, Clause{"bias", bias});
}

void printDiscoFactorClauses(OpAsmPrinter &printer, Operation *, NormAttr norm, FloatAttr cutoff,
                             IntegerAttr groups, RulesAttr rules, AlgorithmAttr algorithm,
                             UnitAttr transposed, UnitAttr bias) {
  if (groups && groups.getInt() == 1)
    groups = {};
  visitDisco(with(printer), norm, cutoff, groups, rules, algorithm,
             Clause{"transposed", transposed}, Clause{"bias", bias});
}

ParseResult parseAttentionClauses(OpAsmParser &parser, IntegerAttr &heads, FloatAttr &scale) {
  return visitAttention(with(parser), heads, scale);
}

void printAttentionClauses(OpAsmPrinter &printer, Operation *, IntegerAttr heads, FloatAttr scale) {
  visitAttention(with(printer), heads, scale);
}

ParseResult parseNeighbourhoodClauses(OpAsmParser &parser, IntegerAttr &heads, FloatAttr &scale,
                                      FloatAttr &cutoff) {
  return visitAttention(with(parser), heads, scale, Clause{"cutoff", cutoff});
}

void printNeighbourhoodClauses(OpAsmPrinter &printer, Operation *, IntegerAttr heads,
                               FloatAttr scale, FloatAttr cutoff) {
  visitAttention(with(printer), heads, scale, Clause{"cutoff", cutoff});
}

ParseResult parseSynthesisClauses(OpAsmParser &parser, UnitAttr &vector, HarmonicNormAttr &norm,
                                  UnitAttr &noPhase, RulesAttr &rules, FunctionsAttr &functions) {
  return visitSht(with(parser), vector, norm, noPhase, rules, functions);
}

void printSynthesisClauses(OpAsmPrinter &printer, Operation *, UnitAttr vector,
                           HarmonicNormAttr norm, UnitAttr noPhase, RulesAttr rules,
                           FunctionsAttr functions) {
  visitSht(with(printer), vector, norm, noPhase, rules, functions);
}

ParseResult parseGroupFftClauses(OpAsmParser &parser, IntegerAttr &bandwidth, UnitAttr &real,
                                 UnitAttr &forGrad, FunctionsAttr &functions) {
  return visitGroupFft(with(parser), bandwidth, real, forGrad, functions);
}

void printGroupFftClauses(OpAsmPrinter &printer, Operation *, IntegerAttr bandwidth, UnitAttr real,
                          UnitAttr forGrad, FunctionsAttr functions) {
  visitGroupFft(with(printer), bandwidth, real, forGrad, functions);
}

ParseResult parseAnalysisClauses(OpAsmParser &parser, UnitAttr &vector, HarmonicNormAttr &norm,
                                 UnitAttr &noPhase, RulesAttr &rules, FunctionsAttr &functions,
                                 IntegerAttr &lmax, IntegerAttr &mmax, UnitAttr &exact,
                                 IntegerAttr &iterations) {
  return visitSht(with(parser), vector, norm, noPhase, rules, functions, Clause{"lmax", lmax},
                  Clause{"mmax", mmax}, Clause{"exact", exact}, Clause{"iterations", iterations});
}

void printAnalysisClauses(OpAsmPrinter &printer, Operation *, UnitAttr vector,
                          HarmonicNormAttr norm, UnitAttr noPhase, RulesAttr rules,
                          FunctionsAttr functions, IntegerAttr lmax, IntegerAttr mmax,
                          UnitAttr exact, IntegerAttr iterations) {
  visitSht(with(printer), vector, norm, noPhase, rules, functions, Clause{"lmax", lmax},
           Clause{"mmax", mmax}, Clause{"exact", exact}, Clause{"iterations", iterations});
}

ParseResult parseTruncationClauses(OpAsmParser &parser, IntegerAttr &lmax, IntegerAttr &mmax,
                                   UnitAttr &exact) {
  return visitTruncation(with(parser), lmax, mmax, exact);
}

void printTruncationClauses(OpAsmPrinter &printer, Operation *, IntegerAttr lmax, IntegerAttr mmax,
                            UnitAttr exact) {
  visitTruncation(with(printer), lmax, mmax, exact);
}

ParseResult parseRadiusClause(OpAsmParser &parser, FloatAttr &radius) {
  return with(parser)(Clause{"radius", radius});
}

void printRadiusClause(OpAsmPrinter &printer, Operation *, FloatAttr radius) {
  with(printer)(Clause{"radius", radius});
}

ParseResult parseLaplacianClauses(OpAsmParser &parser, FloatAttr &radius, UnitAttr &inverse) {
  return with(parser)(Clause{"inverse", inverse}, Clause{"radius", radius});
}

void printLaplacianClauses(OpAsmPrinter &printer, Operation *, FloatAttr radius, UnitAttr inverse) {
  with(printer)(Clause{"inverse", inverse}, Clause{"radius", radius});
}

ParseResult parseWindClauses(OpAsmParser &parser, FloatAttr &radius, IntegerAttr &lmax,
                             IntegerAttr &mmax, UnitAttr &exact, IntegerAttr &iterations) {
  return visitTruncation(with(parser), lmax, mmax, exact, Clause{"radius", radius},
                         Clause{"iterations", iterations});
}

void printWindClauses(OpAsmPrinter &printer, Operation *, FloatAttr radius, IntegerAttr lmax,
                      IntegerAttr mmax, UnitAttr exact, IntegerAttr iterations) {
  visitTruncation(with(printer), lmax, mmax, exact, Clause{"radius", radius},
                  Clause{"iterations", iterations});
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
