// A CUDA context as the runtime sees it, and what lives in one.

#pragma once

#include "runtime/cuda/Driver.h"
#include "runtime/plan/Plan.h"

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>

namespace sphere::runtime::cuda {

/// Owns memory, a stream, an event, a module or a plan, and gives it back in its context.
using Resource = std::shared_ptr<void>;

/// Lives as long as the process. Its methods are safe across threads, and need it to be current.
class Context {
public:
  /// The caller's current context if it is on `device`, or else the device's primary one. Without a
  /// device, the current context's or else `fallback`, modulo their number.
  static Context &choose(std::optional<int> device, int fallback = 0);
  /// That of `stream`; for a default stream, the one chosen for `device`.
  static Context &of(Handle stream, std::optional<int> device);

  /// Makes a context current, and then restores the host's.
  class Scope {
  public:
    explicit Scope(const Context &context);
    Scope(const Scope &) = delete;
    ~Scope();
  };

  /// For example "GPU 0 (NVIDIA H100, sm_90)".
  [[nodiscard]] std::string describe() const;
  [[nodiscard]] std::string getUuid() const;

  /// These throw Error, naming `purpose` and the memory that is free.
  Resource allocate(int64_t bytes, const std::string &purpose);
  /// From a pool that all programs share, in the order of `stream`. The same stream gets it back.
  Resource allocateOnStream(int64_t bytes, Handle stream, const std::string &purpose);
  Resource allocatePinned(int64_t bytes);
  /// Gives the pool's idle memory back to the driver.
  void trim() const noexcept;
  /// While the result lives, the pool may keep `bytes` idle. Whatever it holds beyond the largest
  /// such claim goes back to the driver at the next synchronisation.
  Resource claimFromPool(int64_t bytes);
  /// Lets the GPUs of this process's other contexts reach the pool, as far as they can.
  void sharePoolWithPeers() const;

  /// It never waits for the default stream.
  Resource createStream(bool isUrgent = false);
  Resource createEvent(bool isTimed = false);
  /// Returns when the bytes have arrived.
  Resource upload(const void *data, int64_t bytes, const std::string &purpose);

  // These are shared with the programs that hold them already.
  Resource acquireTable(const Table &table);
  /// The kernel's function, or null.
  Resource findKernel(const std::string &source);
  Resource loadKernel(const std::string &source, const std::string &cubin);

  /// Runs `work` with this context current, also while some stream is captured. It does nothing if
  /// the host has destroyed the context, and so all that was in it.
  void cleanUp(const std::function<void()> &work) const noexcept;
  /// `release` will be such work.
  Resource own(Handle resource, std::function<void(Handle)> release) const;

  int device = 0;
  /// 90 for sm_90.
  int architecture = 0;

private:
  static Context &get(Handle handle);
  explicit Context(Handle handle);
  void setPoolThreshold() const noexcept;
  void checkAllocation(int status, int64_t bytes, const std::string &purpose) const;

  Handle handle;
  Handle pool = nullptr;
  std::string name;
  std::mutex mutex;
  std::multiset<int64_t> poolClaims;
  std::map<tables::Recipe, std::weak_ptr<void>> tables;
  std::map<std::string, std::weak_ptr<void>> kernels;
};

bool isCapturing(Handle stream);

/// What `waiting` is given from now on comes after what `stream` has been given so far.
void orderStreams(Handle stream, Handle waiting, const Resource &event);

/// `parameters` are the kernel's, side by side.
void launch(const Resource &kernel, int64_t blocks, int64_t threads,
            std::span<std::byte> parameters, Handle stream, int64_t sharedBytes = 0);

} // namespace sphere::runtime::cuda
