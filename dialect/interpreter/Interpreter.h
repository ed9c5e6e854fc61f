// The oracle: model ops evaluated in f64, straight from their formulas. It shares the grids and the
// basis functions with the compiler, and nothing else.

#pragma once

#include "dialect/Dialect.h"

namespace sphere::interpreter {

/// Row-major. A truth value is 0 or 1.
struct Tensor {
  Tensor() = default;
  explicit Tensor(llvm::ArrayRef<int64_t> shape)
      : shape(shape), values(mlir::ShapedType::getNumElements(shape)) {}

  Shape shape;
  std::vector<double> values;
};

/// Reports the first op of a valid graph that is neither a model op nor elementwise.
mlir::LogicalResult verifyInterpretable(mlir::func::FuncOp function);

std::vector<Tensor> interpret(mlir::func::FuncOp function, std::vector<Tensor> inputs);

} // namespace sphere::interpreter
