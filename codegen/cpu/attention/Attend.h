#pragma once

#include "codegen/cpu/BlockEmitter.h"

namespace sphere::cpu {

/// Computes one ring of an `attend`, with all its channels and columns, and returns where that is.
Memory emitAttend(BlockEmitter &blocks, AttendOp op, const Box &box);

} // namespace sphere::cpu
