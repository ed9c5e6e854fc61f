// Primitives have no complex type, so this builder computes on complex tensors with real ones. It
// knows two forms of a complex tensor, and makes whichever an op needs:
//
// - The stack is one tensor [2, ...], with the real parts before the imaginary ones. An op that is
//   linear over the reals sees the parts as one more leading axis.
// - The pair is two tensors [...], for the formulas that mix the parts.
//
// Both keep the last axis, along which vectors run. A result is an ordinary complex value, whose
// forms the builder remembers, so a chain of ops never interleaves its parts.

#pragma once

#include "passes/Scalar.h"

namespace sphere {

/// Wherever its methods take several tensors, each may be real or complex, and a scalar. They must
/// be called in the order of the block.
class ComplexBuilder {
public:
  struct Pair {
    mlir::Value real, imaginary;
  };
  using Formula = llvm::function_ref<Scalar(llvm::ArrayRef<Scalar>)>;

  explicit ComplexBuilder(PrimitiveBuilder &builder) : builder(builder) {}

  // The imaginary part of a real tensor is zero.
  mlir::Value getStack(mlir::Value tensor);
  Pair getPair(mlir::Value tensor);
  mlir::Value fromStack(mlir::Value stack);
  mlir::Value fromPair(Pair pair);

  /// Returns a scalar that has one part or two.
  mlir::Value makeNumber(llvm::ArrayRef<double> parts, mlir::Type real);
  /// Repeats a complex tensor, whose axes become `axes` of `shape`.
  mlir::Value broadcast(mlir::Value tensor, llvm::ArrayRef<int64_t> shape,
                        llvm::ArrayRef<int64_t> axes);

  /// Applies a formula to the real parts and to the imaginary parts. A real operand serves both.
  mlir::Value mapParts(llvm::ArrayRef<mlir::Value> operands, Formula formula);

  mlir::Value add(mlir::Value a, mlir::Value b, bool subtracts = false);
  mlir::Value multiply(mlir::Value a, mlir::Value b);
  mlir::Value divide(mlir::Value a, mlir::Value b);
  mlir::Value conjugate(mlir::Value z);
  mlir::Value exponentiate(mlir::Value z);
  mlir::Value getModulus(mlir::Value z);

private:
  mlir::Value map(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<Labelled> operands,
                  Formula formula);
  /// Repeats a real tensor to `shape`, if it is a scalar.
  mlir::Value spread(mlir::Value real, llvm::ArrayRef<int64_t> shape);
  /// Returns a power of two that brings the squares of the parts within range.
  mlir::Value findScale(Pair z);
  mlir::Value invert(mlir::Value z);

  PrimitiveBuilder &builder;
  llvm::DenseMap<mlir::Value, mlir::Value> stacks;
  llvm::DenseMap<mlir::Value, Pair> pairs;
};

} // namespace sphere
