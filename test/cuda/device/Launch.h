#pragma once

#include <cstdint>
#include <span>

namespace emulation {

struct Launch {
  void (*kernel)(const char *parameters, unsigned long bytes);
  std::span<const char> parameters;
  std::span<char> sharedMemory;
  unsigned blocks, threads;
  std::span<char> givenMemory;
};

/// Runs it twice, with the blocks and the threads in opposite orders, and fails unless the results
/// have the same bits.
void runInBothOrders(const Launch &launch);

/// For a kernel that only says where it loads and stores.
void runWithoutBarriers(const Launch &launch, unsigned block, unsigned thread);

} // namespace emulation
