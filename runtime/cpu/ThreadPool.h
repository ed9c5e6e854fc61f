// One pool of worker threads for the process. It uses no OpenMP, whose runtimes clash with those
// of the hosts that load this library.

#pragma once

#include <cstdint>
#include <functional>

namespace sphere::runtime {

inline constexpr int kMaxThreads = 1024;

/// Called with the index of a thread and a half-open range of items. It must not throw.
using RangeTask = std::function<void(int thread, int64_t begin, int64_t end)>;

/// Runs `task` on every item below `itemCount`, on up to `threads` threads, the caller's among
/// them. Each thread works through a contiguous share in order; one that runs out takes the far
/// half of the largest share left. Parallel calls from several threads take turns.
void parallelFor(int threads, int64_t itemCount, const RangeTask &task);

} // namespace sphere::runtime
