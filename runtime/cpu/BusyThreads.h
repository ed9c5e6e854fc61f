// Scratch is allocated, and workers are woken, only for the threads that a step can keep busy.

#pragma once

#include "runtime/plan/Plan.h"

#include <algorithm>

namespace sphere::runtime {

/// Whether waking a worker would take longer than the step does.
inline bool isSmall(const Step &step) {
  constexpr double kSmallestParallelStep = 5e5;
  return step.operations + step.trafficBytes < kSmallestParallelStep;
}

inline int countBusyThreads(const Step &step, int threads) {
  if (isSmall(step))
    return std::min(threads, 1);
  bool hasItems = std::holds_alternative<std::monostate>(step.call);
  return hasItems ? int(std::min<int64_t>(threads, step.itemCount)) : threads;
}

} // namespace sphere::runtime
