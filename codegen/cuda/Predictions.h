#pragma once

#include "passes/algorithms/Roofline.h"
#include "runtime/plan/Plan.h"

namespace sphere::cuda {

/// Gives each step of `plan` its predicted time. A kernel's step has that of its arithmetic so far.
/// A wait takes as long as its messages still need when the steps before it are done.
void predictTimes(runtime::Plan &plan, const Roofline &roofline);

} // namespace sphere::cuda
