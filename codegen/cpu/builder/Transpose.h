#pragma once

#include "codegen/cpu/builder/Memory.h"

namespace sphere::cpu {

/// Copies a block that is contiguous along other axes than its destination, by squares that are
/// transposed in registers. Returns false, and emits nothing, if no such square fits.
bool copyTransposed(Builder &b, const Memory &source, const Memory &destination);

} // namespace sphere::cpu
