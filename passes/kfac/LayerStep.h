#pragma once

#include "passes/kfac/LayerBuilder.h"

namespace sphere::kfac {

/// One layer's share of a step. The stages come in this order, each for all layers before the next,
/// so that the owners invert at the same time.
class LayerStep {
public:
  LayerStep(mlir::func::FuncOp function, const Layer &layer, const Options &options);

  // For a step that refreshes.
  mlir::LogicalResult computeFactors();
  void average();
  void invert();
  /// Keeps the old ones where the new ones failed, and gives them to the ranks that apply them.
  void adoptInverses();

  /// Returns a scalar probe for the layer's gradients.
  mlir::Value computeDirections(bool preconditions);

  /// What is to replace the gradients. That of the bias may be null.
  mlir::Value weightDirection, biasDirection;

private:
  /// What belongs to A, or to G.
  struct Side {
    llvm::StringRef letter;
    int64_t order;
    mlir::Value factor{}, factorProbe{}, average{}, inverse{};
    mlir::BlockArgument scale{};
  };

  mlir::Operation *createInputFactor(mlir::Value input);
  mlir::Value computePi();
  mlir::Value getDampingScale(const Side &side);
  void adoptInverse(Side &side);
  mlir::BlockArgument addPackedState(const Side &side, llvm::StringRef part, bool isAtOwner);
  mlir::Value precondition();
  /// Adds the squared length to `probe`.
  mlir::Value clip(mlir::Value direction, mlir::Value &probe);

  const Layer &layer;
  const Options &options;
  LayerBuilder b;
  std::array<Side, 2> sides;
};

} // namespace sphere::kfac
