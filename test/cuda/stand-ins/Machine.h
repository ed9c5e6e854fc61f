// The state that the stand-ins for the driver and the libraries of CUDA share. They refuse
// what NVIDIA's documentation forbids, and say why on the standard error. These variables shape
// them:
//
//   SPHERE_STAND_IN_DEVICES       how many GPUs there are; by default 8
//   SPHERE_STAND_IN_MEMORY        the bytes of each
//   SPHERE_STAND_IN_ARCHITECTURE  by default 90
//   SPHERE_STAND_IN_TRAFFIC       a file for the traffic of each launch; nothing is computed
//   SPHERE_STAND_IN_LINES         a file for the cache lines that each launch's requests touch
//   SPHERE_STAND_IN_MULTIPROCESSORS, SPHERE_STAND_IN_NCCL_VERSION  what the two report
//   SPHERE_STAND_IN_FAULT         "compile" or "nccl", which then fails
//   SPHERE_STAND_IN_REAL_NVRTC    0 keeps the real NVRTC from compiling each kernel too
//   SPHERE_STAND_IN_OPTIMISE      1 optimises the emulated kernels, which pays if they run long

#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <source_location>
#include <string>
#include <vector>

// NVIDIA's handles point to the structs with such names.
struct CUctx_st;

/// Returns false if it has to wait, and is then called again.
using Work = std::function<bool()>;

struct CUgraph_st {
  std::vector<Work> work;
  CUstream origin;
  /// Those that have joined, and whether they have work that the origin does not wait for.
  std::map<CUstream, bool> streams;
  /// It lives until the graph and its executables have been destroyed.
  std::vector<std::shared_ptr<void>> retained{};
};

/// Work runs as late as it may, and what a stream waits for as early as it may. So a dependency
/// that the host did not state gives a wrong result.
struct CUstream_st : std::enable_shared_from_this<CUstream_st> {
  struct Entry {
    Work work;
    std::shared_ptr<CUstream_st> awaited;
    size_t awaitedEnd = 0;
  };

  void add(Work work);
  [[nodiscard]] size_t getEnd() const { return done + queue.size(); }
  /// Returns whether new work comes after the entries of `other` before `end`.
  [[nodiscard]] bool follows(const CUstream_st &other, size_t end) const;
  /// Returns whether all entries before `end` have run.
  bool advance(size_t end);
  /// Lets other threads into the stand-ins while it waits.
  void finish();

  CUcontext context = nullptr;
  std::deque<Entry> queue;
  size_t done = 0;
  CUgraph capture = nullptr;
};

struct CUctx_st {
  int device;
  unsigned long long id;
  std::shared_ptr<CUstream_st> defaultStream;
};

/// What is freed stays with the pool, and no one else can have it, until a synchronisation finds
/// more than the threshold.
struct CUmemPoolHandle_st {
  int device;
  size_t threshold = 0;
  size_t idleBytes = 0;
  /// The other GPUs that can reach it.
  std::set<int> peers{};
};

namespace stand_in {

struct Refusal {
  CUresult code;
  std::string reason;
};

void require(bool condition, const std::string &rule, CUresult code = CUDA_ERROR_INVALID_VALUE);
int64_t getSetting(const char *name, int64_t otherwise);
bool isFaulty(const std::string &part);
inline bool countsTraffic() {
  return std::getenv("SPHERE_STAND_IN_TRAFFIC") || std::getenv("SPHERE_STAND_IN_LINES");
}
std::filesystem::path createFolder();

struct Machine {
  static Machine &get();

  std::mutex mutex;
  std::map<std::string, int64_t> calls;
  std::map<CUstream, std::shared_ptr<CUstream_st>> streams;
  struct Allocation {
    size_t bytes;
    int device;
    CUmemoryPool pool = nullptr;
  };
  std::map<uint64_t, Allocation> allocations;
  std::vector<CUmemoryPool> pools;
  int captures = 0;
};

/// Runs the body of a function of some library, whose code for a refusal is `failure`.
int enter(const std::function<void()> &body, int failure = 0,
          std::source_location caller = std::source_location::current());

/// For the driver, whose codes a refusal has.
inline CUresult call(const std::function<void()> &body,
                     std::source_location caller = std::source_location::current()) {
  return CUresult(enter(body, 0, caller));
}

std::vector<CUcontext> &getContextStack();
CUcontext getContext();
/// It must be of the current context.
CUstream_st &getStream(CUstream handle);
/// The bytes must lie in one allocation on the current GPU.
Machine::Allocation checkDeviceMemory(const void *address, size_t bytes, size_t alignment);
/// Lets other threads into the stand-ins until `isDone`.
void waitUntil(const std::function<bool()> &isDone);
/// For a call that would end a capture.
void checkNotCapturing();
int &getCaptureMode();

} // namespace stand_in
