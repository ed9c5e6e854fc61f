// Counts what the accesses of a kernel cost, without computing its result.

#pragma once

#include "test/cuda/device/Launch.h"

#include <ostream>

namespace emulation {

/// Returns the bytes that pass the cache, which starts empty.
uint64_t countTraffic(const Launch &launch);

/// Runs some of the blocks. For each large tensor, writes its place among the parameters and the
/// mean number of cache lines that one request of a warp touches.
void countLines(const Launch &launch, std::ostream &out);

} // namespace emulation
