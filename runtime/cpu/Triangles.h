// The steps that work on packed symmetric matrices.

#pragma once

#include "runtime/plan/LibraryCall.h"

#include <span>

namespace sphere::runtime {

/// For the whole step, not for each thread.
int64_t getScratchBytes(const TriangleCall &call);

/// An inverse that does not exist becomes NaN.
void run(const TriangleCall &call, std::span<void *const> buffers, void *scratch, int threads);

} // namespace sphere::runtime
