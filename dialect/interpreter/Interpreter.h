// The interpreter is the oracle of the tests. It evaluates model ops and primitives in f64,
// straight from their formulas. It shares the grids, the basis functions and the contents of
// `table` ops with the compiler, and no code of any kernel.

#pragma once

#include "dialect/ir/Dialect.h"

#include <complex>

namespace sphere::interpreter {

using Complex = std::complex<double>;

/// Row-major. A truth value is 0 or 1, and a complex tensor has a last axis of 2.
struct Tensor {
  Tensor() = default;
  explicit Tensor(llvm::ArrayRef<int64_t> shape)
      : shape(shape), values(mlir::ShapedType::getNumElements(shape)) {}

  llvm::MutableArrayRef<Complex> asComplex() {
    return {reinterpret_cast<Complex *>(values.data()), values.size() / 2};
  }
  [[nodiscard]] llvm::ArrayRef<Complex> asComplex() const {
    return const_cast<Tensor *>(this)->asComplex();
  }

  Shape shape;
  std::vector<double> values;
};

using Operands = llvm::ArrayRef<const Tensor *>;

/// Makes the ops `Interpretable`. A context needs this before anything below is called.
void registerModels(mlir::DialectRegistry &registry);

/// Reports the first op of a valid graph that the interpreter cannot evaluate.
mlir::LogicalResult verifyInterpretable(mlir::func::FuncOp function);

Tensor interpret(mlir::Operation *op, Operands operands);

std::vector<Tensor> interpretLoop(LoopOp loop, Operands operands);

/// Runs the body of a function, or a scalar region on tensors without axes.
std::vector<Tensor> interpret(mlir::Region &body, std::vector<Tensor> inputs);

} // namespace sphere::interpreter

#include "dialect/Interpretable.h.inc"
