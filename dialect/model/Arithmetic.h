// The arithmetic ops share their syntax and their shape rule. Each combines a fixed number of
// terms, and a term is either an operand or a number that is written into the op.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

struct ArithmeticTerm {
  [[nodiscard]] bool isComplex() const {
    return operand ? sphere::isComplex(operand) : number.size() == 2;
  }

  /// It is null if the term is a number.
  mlir::Value operand;
  /// The real part, and then the imaginary part if there is one.
  llvm::ArrayRef<double> number;
};

/// Returns the terms of a verified op.
llvm::SmallVector<ArithmeticTerm> listTerms(mlir::Operation *op);

/// Says whether an op's result is complex. With `LikeTerms` it is, if any term is.
enum class Outcome : uint8_t { LikeTerms, Real, Complex };

mlir::ParseResult parseArithmetic(mlir::OpAsmParser &parser, mlir::OperationState &state,
                                  Outcome outcome);
void printArithmetic(mlir::OpAsmPrinter &printer, mlir::Operation *op);
bool givesComplex(mlir::Operation *op, Outcome outcome);
mlir::FailureOr<Shape> inferArithmeticShape(mlir::Operation *op, size_t termCount);

/// Returns the arithmetic op that extends the op `name` of `arith` or `math` to scalars and complex
/// numbers, or an empty name if there is none.
llvm::StringRef findArithmeticOp(llvm::StringRef name);

/// Returns the end of an error message that says what to do if the op `name` takes no complex
/// tensors.
std::string adviseOnComplex(llvm::StringRef name);

} // namespace sphere
