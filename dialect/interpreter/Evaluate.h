#pragma once

#include "dialect/interpreter/Interpreter.h"

namespace sphere::interpreter {

using Operands = llvm::ArrayRef<const Tensor *>;

// Each fills `result`, which has the op's result shape and starts as zeros.
void evaluateDisco(DiscoOp op, Operands operands, Tensor &result);
void evaluateResample(ResampleOp op, const Tensor &input, Tensor &result);
void evaluateElementwise(mlir::Operation *op, Operands operands, Tensor &result);

} // namespace sphere::interpreter
