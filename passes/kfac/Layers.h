// Which weights of a graph K-FAC preconditions, and which rank inverts their factors.

#pragma once

#include "passes/kfac/Options.h"

namespace sphere::kfac {

struct Layer {
  /// That of its weight.
  std::string name;
  /// A `linear`, a `conv` or a DISCO convolution.
  mlir::Operation *op;
  /// The bias is null unless it is trained, and by this layer alone.
  GradientOp ofWeight, ofBias;
  /// Null if all count equally.
  mlir::Value positionWeights;
  int64_t groups;
  /// The orders of A, with the bias, and of G.
  int64_t inputs, outputs;
  int64_t owner = 0;
};

struct PlainWeight {
  std::string name;
  GradientOp gradient;
  /// Ends the sentence "... keeps its plain gradient, since".
  std::string reason;
};

struct Model {
  /// In the order of the graph.
  std::vector<Layer> layers;
  std::vector<PlainWeight> others;
};

/// The weights are the arguments by which the function's last `gradient` op, or one that shares its
/// backward pass, differentiates.
mlir::FailureOr<Model> findLayers(mlir::func::FuncOp function, const Options &options);

} // namespace sphere::kfac
