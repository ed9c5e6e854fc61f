// Before K-FAC changes a graph, it finds the layers whose weights it can precondition. It also
// gives each layer an owner, which is the rank that inverts the layer's factors.

#pragma once

#include "passes/kfac/Options.h"

namespace sphere::kfac {

struct Layer {
  /// A layer has the name of its weight.
  std::string name;
  /// This is a `linear`, a `conv` or a DISCO convolution.
  mlir::Operation *op;
  /// `ofBias` is null unless the bias is trained, and is used by this layer alone.
  GradientOp ofWeight, ofBias;
  /// This is null if all positions count equally.
  mlir::Value positionWeights;
  int64_t groups;
  /// These are the numbers of rows of the factor A, including one for the bias, and of G.
  int64_t inputs, outputs;
  int64_t owner = 0;
};

/// Describes a weight that K-FAC does not precondition.
struct PlainWeight {
  std::string name;
  GradientOp gradient;
  /// This completes the sentence "... keeps its plain gradient, since".
  std::string reason;
};

struct Model {
  /// The layers are in the order of the graph.
  std::vector<Layer> layers;
  std::vector<PlainWeight> others;
};

/// Sorts the weights into layers and others. A weight is an argument by which the function's last
/// `gradient` op differentiates, or by which one that shares its backward pass does.
mlir::FailureOr<Model> findLayers(mlir::func::FuncOp function, const Options &options);

} // namespace sphere::kfac
