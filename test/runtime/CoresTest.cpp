#include "runtime/cpu/Cores.h"
#include "runtime/comm/Launcher.h"

#include <gtest/gtest.h>

#include <fstream>
#include <numeric>

#include <unistd.h>

namespace {

using sphere::runtime::CoreGrant;
using Threads = std::vector<int>;

/// A process of its own, which may run on the cores from `first` up to `end`.
CoreGrant grantCores(int first, int end, const std::string &machine = "a") {
  static int64_t processes = 0;
  CoreGrant grant{machine, ++processes, std::vector<int>(end - first)};
  std::iota(grant.cores.begin(), grant.cores.end(), first);
  return grant;
}

Threads divide(const std::vector<CoreGrant> &ranks) { return sphere::runtime::divideCores(ranks); }

TEST(Cores, RanksDivideOnlyTheCoresThatTheyShare) {
  EXPECT_EQ(divide({grantCores(0, 8), grantCores(0, 8)}), (Threads{4, 4}));
  EXPECT_EQ(divide({grantCores(0, 6), grantCores(6, 8)}), (Threads{6, 2}));
  EXPECT_EQ(divide({grantCores(0, 8), grantCores(0, 8, "b")}), (Threads{8, 8}));
  EXPECT_EQ(divide({grantCores(0, 4), grantCores(0, 4), grantCores(4, 8)}), (Threads{2, 2, 4}));
  EXPECT_EQ(divide(std::vector(6, grantCores(0, 12))), Threads(6, 2));
  EXPECT_EQ(divide(std::vector(3, grantCores(0, 2))), Threads(3, 1));
}

TEST(Cores, RanksDivideTheQuotaOfTheirGroup) {
  std::vector ranks = {grantCores(0, 96), grantCores(0, 96), grantCores(0, 96)};
  for (CoreGrant &rank : ranks) {
    rank.group = &rank == &ranks.back() ? "own" : "shared";
    rank.quota = 6.5;
  }
  EXPECT_EQ(divide(ranks), (Threads{3, 3, 6}));
}

TEST(Cores, NeighboursOutsideTheCommunicatorGetTheirPart) {
  for (auto [cores, threads] : {std::pair(64, 8), {8, 8}, {2, 2}}) {
    CoreGrant alone = grantCores(0, cores);
    alone.neighbours = 8;
    alone.jobCores = 64;
    EXPECT_EQ(divide({alone}), Threads{threads});
  }
}

double findQuota(const std::vector<std::pair<std::string, std::string>> &files) {
  std::filesystem::path root = testing::TempDir() + "sphere-cores-" + std::to_string(getpid());
  for (const auto &[name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  double quota = CoreGrant::find(root).quota;
  std::filesystem::remove_all(root);
  return quota;
}

TEST(Cores, TheTightestQuotaIsFoundInBothVersionsOfControlGroups) {
  EXPECT_EQ(findQuota({{"proc/self/cgroup", "0::/job/step\n"},
                       {"sys/fs/cgroup/job/step/cpu.max", "max 100000\n"},
                       {"sys/fs/cgroup/job/cpu.max", "250000 100000\n"},
                       {"sys/fs/cgroup/cpu.max", "800000 100000\n"}}),
            2.5);
  for (auto [time, quota] : {std::pair("150000\n", 3), {"-1\n", 0}})
    EXPECT_EQ(findQuota({{"proc/self/cgroup", "6:cpuset:/\n5:cpu,cpuacct:/docker/abc\n"},
                         {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", time},
                         {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n"}}),
              quota);
}

TEST(Cores, SlurmListsTheTasksOfEachNode) {
  setenv("SLURM_STEP_TASKS_PER_NODE", "4(x2),3,12(x10)", 1);
  for (auto [node, tasks] : {std::pair("0", 4), {"1", 4}, {"2", 3}, {"12", 12}, {"13", 1}}) {
    setenv("SLURM_NODEID", node, 1);
    EXPECT_EQ(sphere::runtime::countLaunchedNeighbours(), tasks);
  }
  unsetenv("SLURM_STEP_TASKS_PER_NODE");
  unsetenv("SLURM_NODEID");
}

// MPICH's mpiexec starts one task of Slurm on each node, and the ranks from that.
TEST(Cores, TheLocalRankOfMpichComesBeforeThatOfSlurm) {
  setenv("SLURM_LOCALID", "0", 1);
  for (auto [text, rank] : {std::pair("3", 3), {"3x", 0}, {"-1", 0}, {"", 0}}) {
    setenv("MPI_LOCALRANKID", text, 1);
    EXPECT_EQ(sphere::runtime::findLocalRank(), rank);
  }
  unsetenv("MPI_LOCALRANKID");
  unsetenv("SLURM_LOCALID");
}

} // namespace
