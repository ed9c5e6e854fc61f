// The parts of the ops' syntax that TableGen cannot describe.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

// Clauses such as `norm mean cutoff 0.5`, in any order.

mlir::ParseResult parseDiscoClauses(mlir::OpAsmParser &parser, NormAttr &norm,
                                    mlir::FloatAttr &cutoff, mlir::IntegerAttr &groups,
                                    RulesAttr &rules, AlgorithmAttr &algorithm, MixAttr &mix,
                                    ScheduleAttr &schedule);
void printDiscoClauses(mlir::OpAsmPrinter &printer, mlir::Operation *, NormAttr norm,
                       mlir::FloatAttr cutoff, mlir::IntegerAttr groups, RulesAttr rules,
                       AlgorithmAttr algorithm, MixAttr mix, ScheduleAttr schedule);

mlir::ParseResult parseDiscoFactorClauses(mlir::OpAsmParser &parser, NormAttr &norm,
                                          mlir::FloatAttr &cutoff, mlir::IntegerAttr &groups,
                                          RulesAttr &rules, AlgorithmAttr &algorithm,
                                          mlir::UnitAttr &transposed, mlir::UnitAttr &bias);
void printDiscoFactorClauses(mlir::OpAsmPrinter &printer, mlir::Operation *, NormAttr norm,
                             mlir::FloatAttr cutoff, mlir::IntegerAttr groups, RulesAttr rules,
                             AlgorithmAttr algorithm, mlir::UnitAttr transposed,
                             mlir::UnitAttr bias);

mlir::ParseResult parseAttentionClauses(mlir::OpAsmParser &parser, mlir::IntegerAttr &heads,
                                        mlir::FloatAttr &scale);
void printAttentionClauses(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::IntegerAttr heads,
                           mlir::FloatAttr scale);

mlir::ParseResult parseNeighbourhoodClauses(mlir::OpAsmParser &parser, mlir::IntegerAttr &heads,
                                            mlir::FloatAttr &scale, mlir::FloatAttr &cutoff);
void printNeighbourhoodClauses(mlir::OpAsmPrinter &printer, mlir::Operation *,
                               mlir::IntegerAttr heads, mlir::FloatAttr scale,
                               mlir::FloatAttr cutoff);

mlir::ParseResult parseSynthesisClauses(mlir::OpAsmParser &parser, mlir::UnitAttr &vector,
                                        HarmonicNormAttr &norm, mlir::UnitAttr &noPhase,
                                        RulesAttr &rules, FunctionsAttr &functions);
void printSynthesisClauses(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::UnitAttr vector,
                           HarmonicNormAttr norm, mlir::UnitAttr noPhase, RulesAttr rules,
                           FunctionsAttr functions);

mlir::ParseResult parseGroupFftClauses(mlir::OpAsmParser &parser, mlir::IntegerAttr &bandwidth,
                                       mlir::UnitAttr &real, mlir::UnitAttr &forGrad,
                                       FunctionsAttr &functions);
void printGroupFftClauses(mlir::OpAsmPrinter &printer, mlir::Operation *,
                          mlir::IntegerAttr bandwidth, mlir::UnitAttr real, mlir::UnitAttr forGrad,
                          FunctionsAttr functions);

mlir::ParseResult parseAnalysisClauses(mlir::OpAsmParser &parser, mlir::UnitAttr &vector,
                                       HarmonicNormAttr &norm, mlir::UnitAttr &noPhase,
                                       RulesAttr &rules, FunctionsAttr &functions,
                                       mlir::IntegerAttr &lmax, mlir::IntegerAttr &mmax,
                                       mlir::UnitAttr &exact, mlir::IntegerAttr &iterations);
void printAnalysisClauses(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::UnitAttr vector,
                          HarmonicNormAttr norm, mlir::UnitAttr noPhase, RulesAttr rules,
                          FunctionsAttr functions, mlir::IntegerAttr lmax, mlir::IntegerAttr mmax,
                          mlir::UnitAttr exact, mlir::IntegerAttr iterations);

mlir::ParseResult parseTruncationClauses(mlir::OpAsmParser &parser, mlir::IntegerAttr &lmax,
                                         mlir::IntegerAttr &mmax, mlir::UnitAttr &exact);
void printTruncationClauses(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::IntegerAttr lmax,
                            mlir::IntegerAttr mmax, mlir::UnitAttr exact);

mlir::ParseResult parseRadiusClause(mlir::OpAsmParser &parser, mlir::FloatAttr &radius);
void printRadiusClause(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::FloatAttr radius);

mlir::ParseResult parseLaplacianClauses(mlir::OpAsmParser &parser, mlir::FloatAttr &radius,
                                        mlir::UnitAttr &inverse);
void printLaplacianClauses(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::FloatAttr radius,
                           mlir::UnitAttr inverse);

mlir::ParseResult parseWindClauses(mlir::OpAsmParser &parser, mlir::FloatAttr &radius,
                                   mlir::IntegerAttr &lmax, mlir::IntegerAttr &mmax,
                                   mlir::UnitAttr &exact, mlir::IntegerAttr &iterations);
void printWindClauses(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::FloatAttr radius,
                      mlir::IntegerAttr lmax, mlir::IntegerAttr mmax, mlir::UnitAttr exact,
                      mlir::IntegerAttr iterations);

/// A type that is not written, since it is that of an operand.
inline mlir::ParseResult parseSameType(mlir::OpAsmParser &, mlir::Type known, mlir::Type &type) {
  type = known;
  return mlir::success();
}
inline void printSameType(mlir::OpAsmPrinter &, mlir::Operation *, mlir::Type, mlir::Type) {}

/// `%a[0, 1] : type, %b[1] : type`.
mlir::ParseResult
parseIndexedOperands(mlir::OpAsmParser &parser,
                     llvm::SmallVectorImpl<mlir::OpAsmParser::UnresolvedOperand> &operands,
                     llvm::SmallVectorImpl<mlir::Type> &types, mlir::ArrayAttr &axes);
void printIndexedOperands(mlir::OpAsmPrinter &printer, mlir::Operation *,
                          mlir::OperandRange operands, mlir::TypeRange, mlir::ArrayAttr axes);

} // namespace sphere
