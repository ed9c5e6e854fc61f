// One block runs at a time, with a fiber for each thread. A warp runs up to its next barrier before
// the next one starts, so a missing barrier shows in at least one order.

#include "test/cuda/device/Launch.h"

#include "test/cuda/device/Hooks.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

Coordinate threadIdx, blockIdx;

namespace emulation {

void fail(const char *reason) {
  std::fprintf(stderr, "emulated GPU: %s, in thread %u of block %u\n", reason, threadIdx.x,
               blockIdx.x);
  __sanitizer_print_stack_trace();
  std::_Exit(1);
}

namespace {

constexpr unsigned kWarp = 32;
constexpr size_t kStackBytes = size_t(256) << 10;
constexpr size_t kGuardBytes = 4096;

enum class State : uint8_t { Ready, InWarp, AtBarrier, Done };

struct Fiber {
  char *stack = nullptr;
  void *pointer = nullptr;
  State state = State::Done;
  /// A lane may be one exchange ahead of another, so they alternate between two buffers.
  unsigned exchanges = 0;
  std::vector<std::pair<void *, const void *>> copies{};
};

struct Store {
  void *address;
  int bytes;
  std::array<char, 16> before, after;
};

std::array<Fiber, 1024> fibers;
std::array<std::array<unsigned, size_t(kWarp) * kSharedWords>, 2> exchanged;
const Launch *running;
void *schedulerPointer;
const void *schedulerStack;
size_t schedulerBytes;
std::vector<Store> stores;

void *reserve(size_t bytes) {
  return mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
              -1, 0);
}

/// `swapcontext` is twenty times slower.
__attribute__((naked, noinline)) void switchStack(void **save, void *next) {
  asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
      "mov %rsp, (%rdi); mov %rsi, %rsp;"
      "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}

__attribute__((no_sanitize("address"))) void yield(State state) {
  Fiber &fiber = fibers[threadIdx.x];
  fiber.state = state;
  __sanitizer_start_switch_fiber(nullptr, schedulerStack, schedulerBytes);
  switchStack(&fiber.pointer, schedulerPointer);
  __sanitizer_finish_switch_fiber(nullptr, &schedulerStack, &schedulerBytes);
}

[[noreturn]] __attribute__((no_sanitize("address"))) void runThreads() {
  __sanitizer_finish_switch_fiber(nullptr, &schedulerStack, &schedulerBytes);
  for (;;) {
    running->kernel(running->parameters.data(), running->parameters.size());
    yield(State::Done);
  }
}

void resume(unsigned thread) {
  Fiber &fiber = fibers[thread];
  if (!fiber.stack) {
    fiber.stack = static_cast<char *>(reserve(kStackBytes));
    mprotect(fiber.stack, kGuardBytes, PROT_NONE);
    // Six registers, where to return to, and the place of a caller's address for the alignment.
    void **frame = reinterpret_cast<void **>(fiber.stack + kStackBytes) - 8;
    frame[6] = reinterpret_cast<void *>(runThreads);
    fiber.pointer = static_cast<void *>(frame);
  }
  threadIdx.x = thread;
  __sanitizer_start_switch_fiber(nullptr, fiber.stack, kStackBytes);
  switchStack(&schedulerPointer, fiber.pointer);
  __sanitizer_finish_switch_fiber(nullptr, nullptr, nullptr);
}

/// All ones are a NaN. This also writes between the arrays, which holds nothing.
__attribute__((no_sanitize("address"))) void poison(std::span<char> memory) {
  char *to = memory.data();
  size_t count = memory.size();
  asm volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0xff) : "memory");
}

unsigned order(unsigned index, unsigned count, bool isReversed) {
  return isReversed ? count - 1 - index : index;
}

void runBlock(bool isReversed) {
  std::span threads = std::span(fibers).first(running->threads);
  auto count = [](std::span<Fiber> some, State state) {
    return size_t(std::ranges::count(some, state, &Fiber::state));
  };
  poison(running->sharedMemory);
  poison(running->givenMemory);
  for (Fiber &fiber : threads) {
    fiber.exchanges = 0;
    fiber.copies.clear();
  }
  do {
    for (unsigned warp = 0; warp < running->threads / kWarp; ++warp) {
      unsigned first = order(warp, running->threads / kWarp, isReversed) * kWarp;
      for (size_t waiting = kWarp; waiting > 0;) {
        for (unsigned lane = 0; lane < kWarp; ++lane)
          resume(first + order(lane, kWarp, isReversed));
        waiting = count(threads.subspan(first, kWarp), State::InWarp);
        if (waiting % kWarp != 0)
          fail("only some lanes of a warp reach a shuffle or a tensor core");
      }
    }
    if (count(threads, State::Done) % threads.size() != 0)
      fail("some threads end while others wait at a barrier");
  } while (threads.front().state != State::Done);
}

std::vector<Store> runGrid(bool isReversed) {
  for (unsigned block = 0; block < running->blocks; ++block) {
    blockIdx.x = order(block, running->blocks, isReversed);
    runBlock(isReversed);
  }
  return std::move(stores);
}

} // namespace

void waitForBlock() { yield(State::AtBarrier); }

const unsigned *shareInWarp(const unsigned *words, int count) {
  unsigned *all = exchanged[fibers[threadIdx.x].exchanges++ % 2].data();
  std::copy_n(words, count, all + size_t(threadIdx.x % kWarp) * kSharedWords);
  yield(State::InWarp);
  return all;
}

void *getSharedMemory() { return running->givenMemory.data(); }

void startCopy(void *to, const void *from) {
  if (reinterpret_cast<uintptr_t>(to) % 16 != 0)
    fail("a copy is not aligned to its size");
  std::memset(to, 0xff, 16);
  fibers[threadIdx.x].copies.emplace_back(to, from);
}

void finishCopies() {
  for (auto [to, from] : std::exchange(fibers[threadIdx.x].copies, {}))
    std::memcpy(to, from, 16);
}

void runWithoutBarriers(const Launch &launch, unsigned block, unsigned thread) {
  running = &launch;
  blockIdx.x = block;
  threadIdx.x = thread;
  launch.kernel(launch.parameters.data(), launch.parameters.size());
}

void rememberStore(void *address, int bytes) {
  std::memcpy(stores.emplace_back(address, bytes).before.data(), address, bytes);
}

void runInBothOrders(const Launch &launch) {
  if (launch.threads % kWarp != 0)
    fail("a block is not a whole number of warps");
  running = &launch;
  std::vector<Store> first = runGrid(/*isReversed=*/false);
  std::ranges::sort(first, {}, &Store::address);
  for (size_t i = 1; i < first.size(); ++i)
    if (static_cast<char *>(first[i - 1].address) + first[i - 1].bytes > first[i].address)
      fail("an element is written twice");
  for (Store &store : first) {
    std::memcpy(store.after.data(), store.address, store.bytes);
    std::memcpy(store.address, store.before.data(), store.bytes);
  }
  auto isRepeated = [](const Store &store) {
    return std::memcmp(store.after.data(), store.address, store.bytes) == 0;
  };
  if (runGrid(/*isReversed=*/true).size() != first.size() ||
      !std::ranges::all_of(first, isRepeated))
    fail("the result depends on the order of the threads");
}

} // namespace emulation
