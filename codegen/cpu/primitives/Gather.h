#pragma once

#include "codegen/cpu/builder/Memory.h"
#include "dialect/ir/Dialect.h"

namespace sphere::cpu {

/// Reads the result of `op` from `source`, which has all of the operand's axis. `first` is where
/// the block starts on that axis of the result.
Rows readGathered(Builder &b, GatherOp op, const Memory &source, Index first);

} // namespace sphere::cpu
