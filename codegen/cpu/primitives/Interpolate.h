#pragma once

#include "codegen/cpu/builder/Memory.h"

namespace sphere::cpu {

/// Computes the points from `first` on. `source` has all the operand's points of the same fields.
void emitInterpolation(Builder &b, InterpolateOp op, const Memory &source, Index first,
                       const Memory &destination);

} // namespace sphere::cpu
