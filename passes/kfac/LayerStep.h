// For each layer, a step of K-FAC may compute the factors, average them and invert them, and then
// preconditions the gradient. The caller builds each of those stages for all layers before it
// builds the next, so that the ranks that own different layers invert at the same time.

#pragma once

#include "passes/kfac/LayerBuilder.h"

namespace sphere::kfac {

/// Builds one layer's share of a step. Call the stages in the order in which they are declared.
class LayerStep {
public:
  LayerStep(mlir::func::FuncOp function, const Layer &layer, const Options &options);

  // Only a step that refreshes the factors has these four stages.
  mlir::LogicalResult computeFactors();
  void average();
  void invert();
  /// Gives the inverses to the ranks that apply them. Where an inversion failed, the old one stays.
  void adoptInverses();

  /// Sets the two directions below, and returns a scalar that is finite if they are.
  mlir::Value computeDirections(bool preconditions);

  /// These values replace the gradients. The second is null if the layer has no trained bias.
  mlir::Value weightDirection, biasDirection;

private:
  /// Holds what belongs to one factor: A for the inputs, or G for the errors.
  struct Side {
    llvm::StringRef letter;
    int64_t order;
    mlir::Value factor{}, factorProbe{}, average{}, inverse{};
    mlir::BlockArgument scale{};
  };

  mlir::Value computePi();
  mlir::Value getDampingScale(const Side &side);
  void adoptInverse(Side &side);
  mlir::BlockArgument addPackedState(const Side &side, llvm::StringRef part, bool isAtOwner);
  mlir::Value precondition();
  /// Limits the length of `direction`, and adds its squared length to `probe`.
  mlir::Value clip(mlir::Value direction, mlir::Value &probe);
  /// Turns the two directions, which are real gradients so far, into K-FAC's.
  void replaceByDirections(mlir::Value &probe);
  mlir::Value ifPlain(mlir::Value then, mlir::Value otherwise);

  const Layer &layer;
  const LayerForm &form;
  const Options &options;
  LayerBuilder b;
  std::array<Side, 2> sides;
  /// This is the state `plain`, or null if the layer has none.
  mlir::BlockArgument plain;
};

} // namespace sphere::kfac
