#pragma once

#include <cstdint>
#include <span>

namespace emulation {

struct Launch {
  void (*kernel)(const char *parameters, unsigned long bytes);
  std::span<const char> parameters;
  std::span<char> sharedMemory;
  unsigned blocks, threads;
};

/// Runs it twice, with the blocks and the threads in opposite orders, and fails unless the results
/// have the same bits.
void runInBothOrders(const Launch &launch);

/// Returns the bytes that pass the cache, which starts empty.
uint64_t countTraffic(const Launch &launch);

} // namespace emulation
