// The oracle: model ops evaluated in f64, straight from their formulas. It shares the grids and the
// basis functions with the compiler, and nothing else.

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

/// Reports the first op of a valid graph that is neither a model op nor elementwise.
mlir::LogicalResult verifyInterpretable(mlir::func::FuncOp function);

std::vector<Tensor> interpret(mlir::func::FuncOp function, std::vector<Tensor> inputs);

} // namespace sphere::interpreter
