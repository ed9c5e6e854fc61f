// The parts of the ops' syntax that TableGen cannot describe.

#pragma once

#include "dialect/Dialect.h"

namespace sphere {

/// `norm mean cutoff 0.5`, and so on, in any order.
mlir::ParseResult parseDiscoClauses(mlir::OpAsmParser &parser, NormAttr &norm,
                                    mlir::FloatAttr &cutoff, mlir::IntegerAttr &groups,
                                    RulesAttr &rules, AlgorithmAttr &algorithm, MixAttr &mix,
                                    ScheduleAttr &schedule);
void printDiscoClauses(mlir::OpAsmPrinter &printer, mlir::Operation *, NormAttr norm,
                       mlir::FloatAttr cutoff, mlir::IntegerAttr groups, RulesAttr rules,
                       AlgorithmAttr algorithm, MixAttr mix, ScheduleAttr schedule);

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
