// The transforms on which the derivatives build. They have the default norm and phase, and their
// coefficients are [..., degrees, 2, orders].

#pragma once

#include "passes/PrimitiveBuilder.h"

namespace sphere {

enum class FieldKind : uint8_t {
  Scalar,
  /// A scalar field that is divided by the cosine of the latitude, after a synthesis and before an
  /// analysis.
  OverCosine,
  /// The components are southward and eastward, and the coefficients spheroidal and toroidal.
  Vector,
  /// The components are eastward and northward. The coefficients are those of the vorticity and the
  /// divergence on the unit sphere, divided by l (l + 1).
  Wind,
};

/// The result has only those of the `orders` that can be other than zero.
mlir::Value analyse(PrimitiveBuilder &builder, FieldKind kind, GridAttr grid, mlir::Value field,
                    int64_t degrees, int64_t orders, bool isExact);
mlir::Value synthesise(PrimitiveBuilder &builder, FieldKind kind, GridAttr grid,
                       mlir::Value coefficients);

} // namespace sphere
