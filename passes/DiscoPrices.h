// Prices are in the operations that a dense matrix product would do in the same time.

#pragma once

#include "dialect/Dialect.h"

namespace sphere {

/// What each way to compute a DISCO convolution costs on one rank.
class DiscoPrices {
public:
  explicit DiscoPrices(DiscoOp op);

  [[nodiscard]] double get(Algorithm algorithm, Mix mix) const;

private:
  struct Side {
    explicit Side(mlir::Value field);
    [[nodiscard]] double priceFft() const;

    double fields;
    double points;
    int64_t longitudes;
  };

  tables::DiscoFilter filter;
  Side input, output;
  double groupInputs;
  double functions;
  double points;
  double ringPairs;
  double bandBytes;
};

} // namespace sphere
