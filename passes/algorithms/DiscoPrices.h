// Prices are in the operations that a dense matrix product would do in the same time.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// What each way to compute a DISCO convolution costs on one rank.
class DiscoPrices {
public:
  explicit DiscoPrices(DiscoOp op);
  /// Of a stencil that sums the features which `mix` makes.
  DiscoPrices(BandedOp stencil, ContractOp mix);

  [[nodiscard]] double get(Algorithm algorithm, Mix mix) const;

private:
  struct Side {
    Side(int64_t fields, GridAttr grid);
    [[nodiscard]] double priceFft() const;

    double fields;
    double points;
    int64_t longitudes;
  };

  DiscoPrices(FilterAttr table, bool adjoint, int64_t inputs, int64_t outputs,
              int64_t inputsOfGroup, int64_t outputsOfGroup, mlir::Type element);

  tables::DiscoFilter filter;
  Side input, output;
  double groupInputs;
  double functions;
  double points;
  double ringPairs;
  double bandBytes;
};

} // namespace sphere
