#include "test/cuda/device/Traffic.h"

#include "test/cuda/device/Hooks.h"

#include <algorithm>
#include <map>
#include <random>
#include <utility>
#include <vector>

#include <sys/mman.h>

namespace emulation {

Cache cache;
bool countsLines = false;

namespace {

constexpr unsigned kLanes = 32;
constexpr unsigned kLineBytes = 128;
constexpr unsigned kSampledBlocks = 12;
constexpr long long kLargeTensor = 1'000'000;

/// One load or store in the code. The nth time that each lane runs it makes one request.
struct Site {
  size_t next = 0;
  std::vector<std::vector<uintptr_t>> requests;
};

std::map<std::pair<const void *, const void *>, Site> sites;

} // namespace

__attribute__((noinline)) void noteAccess(const void *tensor, long long elements,
                                          const void *address) {
  if (elements < kLargeTensor)
    return;
  Site &site = sites[{tensor, __builtin_return_address(0)}];
  site.requests.resize(std::max(site.requests.size(), site.next + 1));
  std::vector<uintptr_t> &lines = site.requests[site.next++];
  if (auto line = reinterpret_cast<uintptr_t>(address) / kLineBytes;
      !std::ranges::count(lines, line))
    lines.push_back(line);
}

uint64_t countTraffic(const Launch &launch) {
  if (!cache.filledAt)
    cache.filledAt = static_cast<unsigned *>(
        mmap(nullptr, Cache::kSlots * sizeof(unsigned), PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  unsigned before = cache.fills += Cache::kSectors;
  for (unsigned block = 0; block < launch.blocks; ++block)
    for (unsigned thread = 0; thread < launch.threads; ++thread)
      runWithoutBarriers(launch, block, thread);
  return uint64_t(cache.fills - before) * Cache::kSectorBytes;
}

void countLines(const Launch &launch, std::ostream &out) {
  countsLines = true;
  std::map<const void *, std::pair<double, double>> linesAndRequests;
  std::minstd_rand random(launch.blocks);
  for (unsigned sample = 0; sample < kSampledBlocks; ++sample) {
    unsigned block = random() % launch.blocks;
    for (unsigned thread = 0; thread < launch.threads; ++thread) {
      runWithoutBarriers(launch, block, thread);
      for (auto &[key, site] : sites)
        site.next = 0;
      if (thread % kLanes != kLanes - 1)
        continue;
      for (const auto &[key, site] : std::exchange(sites, {})) {
        for (const std::vector<uintptr_t> &lines : site.requests)
          linesAndRequests[key.first].first += double(lines.size());
        linesAndRequests[key.first].second += double(site.requests.size());
      }
    }
  }
  std::span tensors(reinterpret_cast<const void *const *>(launch.parameters.data()),
                    launch.parameters.size() / sizeof(void *));
  for (auto [tensor, sums] : linesAndRequests)
    out << std::ranges::find(tensors, tensor) - tensors.begin() << ":" << sums.first / sums.second
        << " ";
  out << "\n";
}

} // namespace emulation
