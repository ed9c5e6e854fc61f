// The schedules that a tuner tries. They lie around the kernel's present one, since the model that
// chose that is seldom far off, and the tuner moves on from each one that wins.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere::cpu {

/// Returns whether `kernel` can follow `schedule`, with the other kernels as they are.
bool canFollow(KernelOp kernel, KernelScheduleAttr schedule, TargetAttr target);

/// Returns schedules that `kernel` can follow, and that differ from `around` in the size of one
/// axis of the tile, or in the lanes. The most promising come first.
llvm::SmallVector<KernelScheduleAttr> listAlternatives(KernelOp kernel, KernelScheduleAttr around,
                                                       TargetAttr target);

} // namespace sphere::cpu
