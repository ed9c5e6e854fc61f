#pragma once

#include "dialect/ir/Dialect.h"
#include "passes/schedule/cpu/Target.h"

namespace sphere::cpu {

/// The number of lanes in every vector of `kernel`.
int64_t chooseLanes(KernelOp kernel, const Target &target);

/// The extent of one work item along each axis of the result. It does not depend on the number of
/// threads, so neither do the kernel and its results.
Shape chooseTileSizes(KernelOp kernel, const Target &target);

} // namespace sphere::cpu
