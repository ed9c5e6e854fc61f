#pragma once

#include "runtime/comm/Communicator.h"

namespace sphere::runtime {

inline constexpr int kMaxThreadRanks = 1024;

/// The ends of `size` ranks in this process, each for a thread of its own.
std::vector<std::shared_ptr<Communicator>> connectThreads(int64_t size, double timeoutSeconds);

} // namespace sphere::runtime
