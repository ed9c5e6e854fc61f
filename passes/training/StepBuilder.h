// A training step is the user's graph with more arguments and results, whose names start with
// "sphere.". A trainer tells them apart like this:
//
//   state    an argument that a result of some variant of the step updates. It starts as zeros,
//            and is saved by name.
//   scalar   any other new argument: an f64 that the trainer works out for each step.
//   report   any other new result.

#pragma once

#include "dialect/ir/Dialect.h"

#include "mlir/IR/Builders.h"

namespace sphere {

inline constexpr llvm::StringLiteral kReservedPrefix = "sphere.";

inline constexpr llvm::StringLiteral kLearningRateName = "sphere.learning_rate";
/// These name Adam's scalars `learning rate / (1 − β1^t)` and `√(1 − β2^t)`, where `t` counts the
/// steps from 1.
inline constexpr llvm::StringLiteral kStepSizeName = "sphere.step_size";
inline constexpr llvm::StringLiteral kSecondCorrectionName = "sphere.second_correction";

/// Extends a verified graph with arguments, results, and ops in front of its return.
class StepBuilder : public mlir::ImplicitLocOpBuilder {
public:
  explicit StepBuilder(mlir::func::FuncOp function);

  std::string getName(mlir::BlockArgument argument);

  mlir::BlockArgument addArgument(const llvm::Twine &name, mlir::Type type,
                                  mlir::Attribute sharding = nullptr);
  /// Returns the scalar argument of that name, in the shape and type of `like`. The argument is
  /// added if the function lacks it.
  mlir::Value getScalar(llvm::StringRef name, mlir::Value like);
  /// Adds a result, and returns its number.
  unsigned addResult(const llvm::Twine &name, mlir::Value value);
  /// Adds `value` as the result that updates `argument`.
  void addUpdate(mlir::BlockArgument argument, mlir::Value value);

  /// Returns a tensor of the type of `like` that is filled with `number`.
  mlir::Value fill(double number, mlir::Value like);

private:
  mlir::func::FuncOp function;
};

} // namespace sphere
