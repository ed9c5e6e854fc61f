#include "runtime/cpu/ThreadPool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include <pthread.h>

namespace sphere::runtime {
namespace {

/// Waking a thread takes as long as a small step does, and another step usually follows at once.
void pollBriefly(const std::function<bool()> &isDone) {
  constexpr std::chrono::microseconds kLongest(100);
  auto end = std::chrono::steady_clock::now() + kLongest;
  while (!isDone() && std::chrono::steady_clock::now() < end)
    std::this_thread::yield();
}

/// The items of one parallel loop, dealt out in contiguous shares.
class Job {
public:
  Job(int threads, int64_t itemCount, const RangeTask &task)
      : task(task), grain(std::max<int64_t>(1, itemCount / threads / kTurnsPerShare)) {
    for (int i = 0; i < threads; ++i)
      shares.push_back({itemCount * i / threads, itemCount * (i + 1) / threads});
  }

  void work(int thread) {
    for (Range range = take(thread); range.size() > 0; range = take(thread))
      task(thread, range.begin, range.end);
  }

private:
  static constexpr int kTurnsPerShare = 64;

  struct Range {
    int64_t begin;
    int64_t end;
    [[nodiscard]] int64_t size() const { return end - begin; }
  };

  Range take(int thread) {
    std::scoped_lock lock(mutex);
    Range &own = shares[thread];
    if (own.size() == 0) {
      Range &largest = *std::ranges::max_element(shares, {}, &Range::size);
      Range stolen = {largest.begin + largest.size() / 2, largest.end};
      largest.end = stolen.begin;
      own = stolen;
    }
    Range next = {own.begin, std::min(own.end, own.begin + grain)};
    own.begin = next.end;
    return next;
  }

  const RangeTask &task;
  int64_t grain;
  std::mutex mutex;
  std::vector<Range> shares;
};

class ThreadPool {
public:
  /// The pool is never destroyed, so that no exit order can leave a worker on freed memory.
  static ThreadPool &get() {
    static std::atomic<ThreadPool *> instance = [] {
      // The workers do not survive a fork, so the child starts afresh.
      pthread_atfork(nullptr, nullptr, [] { instance = new ThreadPool; });
      return new ThreadPool;
    }();
    return *instance;
  }

  void run(int threads, Job &next) {
    std::scoped_lock turn(callers);
    std::unique_lock lock(mutex);
    for (; workerCount + 1 < threads; ++workerCount)
      std::thread(&ThreadPool::serve, this, workerCount + 1).detach();
    job = &next;
    jobThreads = threads;
    uint64_t number = ++generation;
    lock.unlock();
    announced = number;
    started.notify_all();
    next.work(0);
    pollBriefly([&] { return busyCount == 0; });
    // A worker that has not woken yet finds no job: its share was taken over.
    lock.lock();
    job = nullptr;
    finished.wait(lock, [&] { return busyCount == 0; });
  }

private:
  [[noreturn]] void serve(int thread) {
    std::unique_lock lock(mutex);
    for (uint64_t served = 0;;) {
      started.wait(lock, [&] { return job && generation != served && thread < jobThreads; });
      served = generation;
      Job *current = job;
      ++busyCount;
      lock.unlock();
      current->work(thread);
      lock.lock();
      bool isLast = --busyCount == 0;
      lock.unlock();
      if (isLast)
        finished.notify_one();
      pollBriefly([&] { return announced != served; });
      lock.lock();
    }
  }

  std::mutex callers;
  std::mutex mutex;
  std::condition_variable started, finished;
  Job *job = nullptr;
  uint64_t generation = 0;
  /// It follows `generation` once the mutex is free, so a worker that polls need not sleep on that.
  std::atomic<uint64_t> announced = 0;
  int jobThreads = 0;
  int workerCount = 0;
  std::atomic<int> busyCount = 0;
};

} // namespace

void parallelFor(int threads, int64_t itemCount, const RangeTask &task) {
  threads = int(std::min<int64_t>(threads, itemCount));
  if (threads == 1) {
    task(0, 0, itemCount);
  } else if (threads > 1) {
    Job job(threads, itemCount, task);
    ThreadPool::get().run(threads, job);
  }
}

} // namespace sphere::runtime
