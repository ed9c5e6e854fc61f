#pragma once

#include "codegen/cpu/builder/Memory.h"

namespace sphere::cpu {

/// Computes `sphere.fft` on a block, from `signal` to `spectrum` or back if `adjoint`. Both have
/// contiguous columns, and a spectrum that is written must be padded scratch.
void emitRealFft(Builder &b, const Memory &signal, const Memory &spectrum, bool adjoint);

} // namespace sphere::cpu
