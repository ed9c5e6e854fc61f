// Ctrl-C and its like ask a rollout to stop once its current step is written.

#pragma once

#include "runtime/comm/Communicator.h"

namespace sphere::run {

/// While any of these lives, SIGINT, SIGTERM and SIGHUP are only noted. One that comes a while
/// after the first ends the process at once.
class InterruptionGuard {
public:
  InterruptionGuard();
  InterruptionGuard(const InterruptionGuard &) = delete;
  InterruptionGuard &operator=(const InterruptionGuard &) = delete;
  ~InterruptionGuard();
};

/// All ranks call this, and all learn whether any of them was interrupted.
bool agreeOnInterruption(runtime::Communicator &communicator);

/// The signal that was noted, or 0.
int getInterruption();
/// Such as "SIGINT".
std::string nameInterruption();

} // namespace sphere::run
