// The checks that all ops on spherical harmonic coefficients share.

#pragma once

#include "dialect/ir/Dialect.h"
#include "runtime/tables/Coordinates.h"

namespace sphere {

/// Checks the limits on the numbers of degrees and orders.
mlir::LogicalResult verifyTruncation(mlir::Operation *op, int64_t degrees, int64_t orders);

mlir::LogicalResult verifyIterations(mlir::Operation *op, std::optional<uint64_t> iterations);

/// Checks the clauses `lmax`, `mmax` and `exact` of `op`, and returns its degrees and orders.
template <typename Op> mlir::FailureOr<tables::Truncation> inferTruncation(Op op) {
  tables::Grid grid = op.getGrid().getValue();
  if (op.getExact() && grid.kind != tables::GridKind::Equiangular &&
      grid.kind != tables::GridKind::CellCentred)
    return op.emitOpError("takes 'exact' only on equiangular and cell_centred grids");
  tables::Truncation truncation(grid, op.getLmax(), op.getMmax(), op.getExact());
  if (failed(verifyTruncation(op, truncation.degrees, truncation.orders)))
    return mlir::failure();
  return truncation;
}

/// Returns the radius of the op's sphere.
template <typename Op> double getRadius(Op op) {
  return op.getRadiusAttr() ? op.getRadiusAttr().getValueAsDouble() : 1;
}

} // namespace sphere
