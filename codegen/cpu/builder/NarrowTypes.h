// A kernel holds a bf16 or an f16 as the f32 that equals it. These functions convert between that
// and the 16 bits in memory, for scalars and vectors alike.

#pragma once

#include "mlir/IR/Builders.h"

namespace sphere::cpu {

/// From the bits of an `element`, as an i16, to f32.
mlir::Value unpackNarrow(mlir::ImplicitLocOpBuilder &b, mlir::Value bits, mlir::Type element);
/// The way back, for an f32 that `element` holds exactly.
mlir::Value packNarrow(mlir::ImplicitLocOpBuilder &b, mlir::Value number, mlir::Type element);
/// Returns the f32 that is nearest to `number` among those that `element` holds, with ties to even.
/// An f64 is rounded to f32 first.
mlir::Value roundToNarrow(mlir::ImplicitLocOpBuilder &b, mlir::Value number, mlir::Type element);

} // namespace sphere::cpu
