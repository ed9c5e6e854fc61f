// To choose how to compute a DISCO convolution, the compiler estimates the time of each way. Such
// an estimate is called a price. Its unit is one operation of a dense matrix product.

#pragma once

#include "passes/algorithms/Roofline.h"

namespace sphere {

/// Estimates what each way to compute a DISCO convolution costs on one rank.
class DiscoPrices {
public:
  DiscoPrices(DiscoOp op, TargetAttr target);
  /// Prices a layer that is already decomposed, whose stencil sums the features that `mix` makes.
  DiscoPrices(BandedOp stencil, ContractOp mix, TargetAttr target);

  [[nodiscard]] double get(Algorithm algorithm, Mix mix) const;
  /// Prices the resampling that makes the layer's input.
  [[nodiscard]] double getBlending() const;

private:
  struct Side {
    Side(int64_t fields, GridAttr grid);
    [[nodiscard]] double priceFft() const;

    double fields;
    double points;
    int64_t longitudes;
  };

  DiscoPrices(FilterAttr table, bool adjoint, int64_t inputs, int64_t outputs,
              int64_t inputsOfGroup, int64_t outputsOfGroup, mlir::Type element, TargetAttr target);

  [[nodiscard]] double countStencilOperations(Algorithm algorithm) const;
  [[nodiscard]] double getOnGpu(Algorithm algorithm, Mix mix) const;

  TargetAttr target;
  mlir::Type element;
  tables::DiscoFilter filter;
  Side input, output;
  double groupInputs, groupOutputs;
  double functions;
  double points;
  double ringPairs;
  double bandBytes;
};

} // namespace sphere
