// To choose how to compute a DISCO convolution, the compiler estimates the time of each way. Such
// an estimate is called a price. Its unit is one operation of a dense matrix product.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// Estimates what each way to compute a DISCO convolution costs on one rank.
class DiscoPrices {
public:
  explicit DiscoPrices(DiscoOp op);
  /// Prices a layer that is already decomposed, whose stencil sums the features that `mix` makes.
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
