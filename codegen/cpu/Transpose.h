#pragma once

#include "codegen/cpu/Memory.h"

namespace sphere::cpu {

/// Whether `source` is contiguous along rows rather than columns, with a square of vectors to
/// spare.
bool isTransposed(const Builder &b, const Memory &source);

/// Copies such a block by squares that are transposed in registers.
void copyTransposed(Builder &b, const Memory &source, const Memory &destination);

} // namespace sphere::cpu
