#pragma once

#include "codegen/cpu/BlockEmitter.h"

namespace sphere::cpu {

/// Computes one ring of an `attend`, with all its channels and columns.
void emitAttend(BlockEmitter &blocks, AttendOp op, const Box &box, const Memory &destination);

} // namespace sphere::cpu
