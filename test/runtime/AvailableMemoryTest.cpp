#include "runtime/AvailableMemory.h"

#include <gtest/gtest.h>

#include <fstream>

#include <unistd.h>

namespace fs = std::filesystem;

namespace {

/// A made-up machine with 8 MB, of which 5 are available.
class AvailableMemoryTest : public testing::Test {
protected:
  void SetUp() override {
    put("proc/meminfo", "MemTotal:  7000 kB\nMemFree: 1 kB\nMemAvailable:  4500 kB\n"
                        "SwapTotal: 1000 kB\nSwapFree: 500 kB\n");
  }
  void TearDown() override { fs::remove_all(root); }

  void put(const std::string &name, const std::string &text) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }

  using Amounts = std::vector<std::pair<int64_t, int64_t>>;
  Amounts listAmounts() {
    Amounts amounts;
    for (const sphere::runtime::MemoryLimit &limit : sphere::runtime::listMemoryLimits(root))
      if (!limit.identity.starts_with("process"))
        amounts.emplace_back(limit.available, limit.total);
    return amounts;
  }

  static constexpr std::pair<int64_t, int64_t> kMachine = {5000 * 1024, 8000 * 1024};
  fs::path root = fs::path(testing::TempDir()) / ("sphere-root-" + std::to_string(getpid()));
};

TEST_F(AvailableMemoryTest, FindsTheLimitOfAParentGroup) {
  put("proc/self/cgroup", "0::/job/step\n");
  put("sys/fs/cgroup/job/step/memory.max", "max\n");
  put("sys/fs/cgroup/job/memory.max", "4000\n");
  put("sys/fs/cgroup/job/memory.current", "3000\n");
  put("sys/fs/cgroup/job/memory.stat", "anon 2300\ninactive_file 500\nactive_file 200\n");
  EXPECT_EQ(listAmounts(), (Amounts{kMachine, {1700, 4000}}));
}

TEST_F(AvailableMemoryTest, FindsTheGroupThatAContainerMountsAsTheTop) {
  put("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/abc\n0::/\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n");
  put("sys/fs/cgroup/memory/memory.usage_in_bytes", "3000\n");
  put("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 500\n");
  EXPECT_EQ(listAmounts(), (Amounts{kMachine, {1500, 4000}}));
}

TEST_F(AvailableMemoryTest, IgnoresAGroupWithoutALimit) {
  put("proc/self/cgroup", "4:memory:/\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_EQ(listAmounts(), Amounts{kMachine});
}

} // namespace
