#pragma once

#include "codegen/cpu/builder/Memory.h"

namespace sphere::cpu {

/// Emits the loop over the work items of a `ring_fft`, and returns their number. The two tensors
/// are whole.
int64_t emitRingFft(Builder &b, RingFftOp op, const Memory &signal, const Memory &spectrum);

} // namespace sphere::cpu
