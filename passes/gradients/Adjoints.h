// The rules of the backward pass. Each takes the cotangent of an op's result, and returns that of
// one operand.

#pragma once

#include "passes/PrimitiveBuilder.h"

namespace sphere {

/// Null if `op` has no derivative. With `forCuda`, an adjoint stencil never stores its features.
mlir::Value pullBack(PrimitiveBuilder &builder, mlir::Operation *op, unsigned operand,
                     mlir::Value cotangent, bool forCuda);

// The rules that have a file of their own.
mlir::Value pullBack(PrimitiveBuilder &builder, GatherOp op, mlir::Value cotangent);
/// To the input of the `unfold` that is this operand; null unless `op` is a convolution.
mlir::Value pullBackThroughWindows(PrimitiveBuilder &builder, ContractOp op, unsigned operand,
                                   mlir::Value cotangent);

mlir::Value addAll(PrimitiveBuilder &builder, llvm::ArrayRef<mlir::Value> terms);

} // namespace sphere
