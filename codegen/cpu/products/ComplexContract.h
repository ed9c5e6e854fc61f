#pragma once

#include "codegen/cpu/builder/Memory.h"

namespace sphere::cpu {

/// Computes the block of `op` that starts at `origin`, from the blocks of its operands.
void emitComplexContraction(Builder &b, ComplexContractOp op, const Memory &lhs, const Memory &rhs,
                            const Memory &result, const Indices &origin);

} // namespace sphere::cpu
