// The kinds of layer differ in what their features and positions are, and in how their weights are
// laid out. A form knows those things for one layer, so that the rest of K-FAC need not.
//
// A form views the weight as blocks, each of which has a factor A and a factor G. A block is a
// group of channels, or in a spectral convolution one band of degrees of such a group.

#pragma once

#include "passes/kfac/Options.h"

namespace sphere::kfac {

class LayerBuilder;
struct Layer;

class LayerForm {
public:
  virtual ~LayerForm() = default;

  /// Names the kind of layer and counts its blocks, for the trainer's report.
  [[nodiscard]] virtual std::string describe(bool hasBias) const = 0;
  [[nodiscard]] virtual bool takesPositionWeights() const { return false; }

  // These two return the packed factors of all blocks.
  virtual mlir::FailureOr<mlir::Value> computeInputFactor(LayerBuilder &b,
                                                          const Layer &layer) const = 0;
  virtual mlir::Value computeErrorFactor(LayerBuilder &b, mlir::Value error) const = 0;

  /// Arranges a real tensor that is laid out as the weight for `applyInverses`. A layer that may
  /// have a bias gives [blocks, outputs, features].
  virtual mlir::Value toMatrices(LayerBuilder &b, mlir::Value gradient) const;
  /// Undoes `toMatrices`, up to a reshape.
  virtual mlir::Value fromMatrices(LayerBuilder &b, mlir::Value matrices) const { return matrices; }
  /// Places the matrices on the ranks that train. By default each gets all of them.
  virtual mlir::Value share(LayerBuilder &b, mlir::Value matrices) const;
  /// Computes G⁻¹ matrices A⁻¹, from inverses of the shape [blocks, order, order].
  virtual mlir::Value applyInverses(LayerBuilder &b, mlir::Value ofErrors, mlir::Value matrices,
                                    mlir::Value ofInputs) const;

  /// This is the op that multiplies by the weight.
  mlir::Operation *op = nullptr;
  /// The errors are the gradient by `output`. `bias` is null if there is none that K-FAC can take.
  mlir::Value input, output, bias;
  /// `features` and `outputs` are those of one block.
  int64_t blocks = 1, features = 0, outputs = 0;
  /// Whether release 0.1 had factors for this kind of layer.
  bool isInFirstRelease = false;
};

/// Returns the one use of a value that leads to the loss, or null if there are more or none.
using FindOnlyUse = llvm::function_ref<mlir::OpOperand *(mlir::Value)>;

// Each of these returns null unless `weight` is the weight of its kind of layer.

/// Matches a `linear`, a `conv` or a DISCO convolution.
std::unique_ptr<LayerForm> matchLocalLayer(mlir::OpOperand &weight);
std::unique_ptr<LayerForm> matchSpectralLayer(mlir::OpOperand &weight, int64_t mostBands);
/// Matches the ops that make up an S2 or an SO(3) convolution.
std::unique_ptr<LayerForm> matchRotationLayer(mlir::OpOperand &weight, FindOnlyUse findOnlyUse);

} // namespace sphere::kfac
