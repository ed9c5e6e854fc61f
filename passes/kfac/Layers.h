// Before K-FAC changes a graph, it finds the layers whose weights it can precondition. It also
// gives each layer an owner, which is the rank that inverts the layer's factors.

#pragma once

#include "passes/kfac/LayerForm.h"

namespace sphere::kfac {

struct Layer {
  /// Returns the number of rows of the factor A, which has one for the bias.
  [[nodiscard]] int64_t countInputs() const { return form->features + (ofBias ? 1 : 0); }

  /// A layer has the name of its weight.
  std::string name;
  std::shared_ptr<const LayerForm> form{};
  /// `ofBias` is null unless the bias is trained, and is used by this layer alone.
  GradientOp ofWeight, ofBias{};
  /// The graph multiplies the weight by this on its way to the layer. It counts with the features.
  double scale = 1;
  /// This is null if all positions count equally.
  mlir::Value positionWeights{};
  /// Release 0.1 gave this layer no factors, so its checkpoints have no state for it.
  bool mayLackState = false;
  int64_t owner = 0;
  bool ownerComputesFactors = false;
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
