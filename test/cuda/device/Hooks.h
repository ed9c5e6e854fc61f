// What the device's process offers to the kernels that it loads.

#pragma once

#pragma GCC visibility push(default)

struct Coordinate {
  unsigned x;
};
extern Coordinate threadIdx, blockIdx;

namespace emulation {

[[noreturn]] void fail(const char *reason);

void waitForBlock();
/// Returns what each lane of the warp gave, as [lane][kSharedWords].
const unsigned *shareInWarp(const unsigned *words, int count);
constexpr int kSharedWords = 6;

/// What the launch gave the block, beside the arrays that the kernel declares.
void *getSharedMemory();
/// The copy happens as late as it may, and until then its target holds nothing.
void startCopy(void *to, const void *from);
void finishCopies();

/// While it is set, each access to a tensor calls `noteAccess`, which tells the places in the code
/// apart by its return address.
extern bool countsLines;
void noteAccess(const void *tensor, long long elements, const void *address);

/// Before each store, so that a launch can be taken back.
void rememberStore(void *address, int bytes);

/// A cache that gives up the sector that it has held longest. It has half the size of an H100's
/// second level, since the blocks that run at once there run one after another here.
struct Cache {
  static constexpr unsigned kSectorBytes = 32;
  static constexpr unsigned kSectors = 25'000'000 / kSectorBytes;
  static constexpr unsigned long kSlots = 1UL << 27;

  void touch(const void *address) {
    unsigned &filled = filledAt[reinterpret_cast<unsigned long>(address) / kSectorBytes % kSlots];
    if (fills - filled >= kSectors)
      filled = fills++;
  }

  unsigned fills;
  unsigned *filledAt;
};
extern Cache cache;

} // namespace emulation

#pragma GCC visibility pop
