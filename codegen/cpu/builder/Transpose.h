#pragma once

#include "codegen/cpu/builder/Memory.h"

namespace sphere::cpu {

/// Copies a block that is contiguous along other axes than its destination, by squares that are
/// transposed in registers. Returns false, and emits nothing, if no such square fits. `far` may
/// name the one of the two that consists of short runs in a large tensor.
bool copyTransposed(Builder &b, const Memory &source, const Memory &destination,
                    const Memory *far = nullptr);

} // namespace sphere::cpu
