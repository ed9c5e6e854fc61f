#pragma once

#include "dialect/interpreter/Interpreter.h"

namespace sphere::interpreter {

using Operands = llvm::ArrayRef<const Tensor *>;

/// Visits every index of `shape` in row-major order.
inline void forEachIndex(llvm::ArrayRef<int64_t> shape,
                         llvm::function_ref<void(const Shape &)> visit) {
  Shape index(shape.size(), 0);
  for (int64_t left = mlir::ShapedType::getNumElements(shape); left > 0; --left) {
    visit(index);
    for (size_t axis = shape.size(); axis > 0 && ++index[axis - 1] == shape[axis - 1]; --axis)
      index[axis - 1] = 0;
  }
}

template <typename T> auto &at(T &tensor, llvm::ArrayRef<int64_t> index) {
  int64_t offset = 0;
  for (auto [i, extent] : llvm::zip(index, tensor.shape))
    offset = offset * extent + i;
  return tensor.values[offset];
}

// Each fills `result`, which has the op's result shape and starts as zeros.
void evaluateDisco(DiscoOp op, Operands operands, Tensor &result);
void evaluateResample(ResampleOp op, const Tensor &input, Tensor &result);
void evaluatePad(PadOp op, const Tensor &input, Tensor &result);
void evaluateSquaredError(SquaredErrorOp op, Operands operands, Tensor &result);
void evaluateCrossEntropy(CrossEntropyOp op, Operands operands, Tensor &result);
void evaluateSht(ShtOp op, const Tensor &input, Tensor &result);
void evaluateIsht(IshtOp op, const Tensor &input, Tensor &result);
void evaluateSpectralConv(SpectralConvOp op, Operands operands, Tensor &result);
/// The K features of each field: [..., channels x K, rings, longitudes].
Tensor computeDiscoFeatures(const tables::DiscoFilter &filter, const Tensor &input);
void evaluateKfac(mlir::Operation *op, Operands operands, Tensor &result);
/// The ops of s2cnn.
void evaluateOnGroup(mlir::Operation *op, Operands operands, Tensor &result);
void evaluateElementwise(mlir::Operation *op, Operands operands, Tensor &result);

} // namespace sphere::interpreter
