#pragma once

#include "codegen/cpu/Memory.h"
#include "dialect/Dialect.h"

namespace sphere::cpu {

/// Computes one strip of the result from a block of `lhs` and the same strip of `rhs`.
void emitContraction(Builder &b, ContractOp op, const Memory &lhs, const Memory &rhs,
                     const Memory &result);

} // namespace sphere::cpu
