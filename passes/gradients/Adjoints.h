// A rule of the backward pass takes the cotangent of an op's result, and builds that of one
// operand. An op is `Differentiable` if Adjoints.cpp has an overload of `pullBack` for it.

#pragma once

#include "passes/PrimitiveBuilder.h"

namespace sphere {

struct Pull {
  PrimitiveBuilder &builder;
  TargetAttr target;
  unsigned operand;
  mlir::Value cotangent;
  /// The operand, unless the rule goes on to the value from which that comes.
  mlir::Value receiver;
};

void registerAdjoints(mlir::DialectRegistry &registry);

// The rules that have a file of their own.
mlir::Value scatterBack(PrimitiveBuilder &builder, GatherOp op, mlir::Value cotangent);
/// To the input of the `unfold` that is this operand; null unless `op` is a convolution.
mlir::Value pullBackThroughWindows(PrimitiveBuilder &builder, ContractOp op, unsigned operand,
                                   mlir::Value cotangent);

mlir::Value addAll(PrimitiveBuilder &builder, llvm::ArrayRef<mlir::Value> terms);

} // namespace sphere

#include "passes/Differentiable.h.inc"
