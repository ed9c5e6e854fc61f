// The search for the fastest schedule of one kernel. Each alternative races the best one so
// far. The last leader then races the default again, for longer, because the best of many noisy
// times flatters its owner.

#pragma once

#include "driver/tuning/TrialMachine.h"

namespace sphere::tuning {

struct Outcome {
  /// It is the kernel's own, unless another was clearly faster.
  KernelScheduleAttr schedule;
  double gain = 1;
  /// The other schedules that ran, and those among them whose results did not match.
  int timed = 0;
  int refused = 0;
};

struct SearchLimits {
  /// A run of the kernel that has begun is not cut short.
  double seconds;
  /// Only schedules that round exactly as the default does may win.
  bool keepsRounding;
  /// For tests, as the stopwatch takes it.
  std::optional<int> seed;
};

struct Work {
  double operations = 0;
  double bytes = 0;
};
Work countWork(KernelOp kernel);

/// `generated` is the code for the kernel's own schedule, which it keeps. Throws Error if that
/// cannot run.
Outcome search(KernelOp kernel, const GeneratedStep &generated, const TrialMachine &machine,
               SearchLimits limits);

} // namespace sphere::tuning
