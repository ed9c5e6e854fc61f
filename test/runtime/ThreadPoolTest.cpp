#include "runtime/cpu/ThreadPool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

using sphere::runtime::parallelFor;

namespace {

bool visitsEachItemOnce(int threads, int64_t count) {
  std::vector<std::atomic<int>> visits(count);
  std::vector<std::atomic<int>> busy(threads);
  std::atomic<bool> sharesAnIndex = false;
  parallelFor(threads, count, [&](int thread, int64_t begin, int64_t end) {
    if (busy.at(thread)++ != 0)
      sharesAnIndex = true;
    for (int64_t i = begin; i < end; ++i)
      ++visits[i];
    --busy[thread];
  });
  return !sharesAnIndex && std::ranges::all_of(visits, [](const auto &n) { return n == 1; });
}

TEST(ThreadPool, VisitsEachItemOnce) {
  for (int threads : {1, 2, 7, 3})
    for (int64_t count : {0, 1, 2, 5, 721, 100003})
      EXPECT_TRUE(visitsEachItemOnce(threads, count)) << threads << " threads, " << count;
}

TEST(ThreadPool, ServesSeveralCallers) {
  std::array<std::jthread, 4> callers;
  for (std::jthread &caller : callers)
    caller = std::jthread([] {
      for (int round = 0; round < 200; ++round)
        EXPECT_TRUE(visitsEachItemOnce(2 + round % 3, 50));
    });
}

TEST(ThreadPool, WorksAfterAFork) {
  ASSERT_TRUE(visitsEachItemOnce(3, 100));
  pid_t child = fork();
  if (child == 0)
    _exit(visitsEachItemOnce(3, 100) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

} // namespace
