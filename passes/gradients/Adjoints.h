// The backward pass is built from one rule for each primitive. A rule takes the cotangent of the
// op's result, which is the gradient of the loss by that result, and builds the cotangent of one
// operand. An op is `Differentiable` if Adjoints.cpp has an overload of `pullBack` for it.

#pragma once

#include "passes/PrimitiveBuilder.h"

namespace sphere {

/// Holds the arguments of a rule: which operand it is asked about, and the result's cotangent.
struct Pull {
  PrimitiveBuilder &builder;
  TargetAttr target;
  unsigned operand;
  mlir::Value cotangent;
  /// This is the value whose cotangent the rule returns. It starts as the operand, and a rule that
  /// also goes through the operand's producer changes it.
  mlir::Value receiver;
  /// This marks all operands that the rule will be asked about, for one that serves them together.
  llvm::ArrayRef<bool> wanted;
};

void registerAdjoints(mlir::DialectRegistry &registry);

// The next three rules have source files of their own.

mlir::Value pullBackOverPairs(Pull &pull, AttendOp op);

/// Returns the cotangent of the input of a gather, as a sum of gathers.
mlir::Value scatterBack(PrimitiveBuilder &builder, GatherOp op, mlir::Value cotangent);
/// Returns the cotangent of the input of the `unfold` that produces this operand. Returns null
/// unless `op` is a convolution.
mlir::Value pullBackThroughWindows(PrimitiveBuilder &builder, ContractOp op, unsigned operand,
                                   mlir::Value cotangent);

mlir::Value addAll(PrimitiveBuilder &builder, llvm::ArrayRef<mlir::Value> terms);

} // namespace sphere

#include "passes/Differentiable.h.inc"
