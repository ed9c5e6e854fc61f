#include "runtime/cpu/Cores.h"

#include "runtime/Archive.h"
#include "runtime/ControlGroups.h"
#include "runtime/comm/Communicator.h"
#include "runtime/comm/Launcher.h"
#include "runtime/cpu/ThreadPool.h"

#include <cstring>
#include <fstream>
#include <map>

#include <sched.h>
#include <unistd.h>

namespace sphere::runtime {

SPHERE_ARCHIVE_FIELDS(CoreGrant, machine, process, cores, group, quota, neighbours, jobCores)

namespace {

/// One cpu_set_t has room for 1024 cores, and Linux allows 8192.
using CoreMask = std::array<cpu_set_t, 8>;

CoreMask getAffinity() {
  CoreMask mask{};
  sched_getaffinity(0, sizeof(mask), mask.data());
  return mask;
}

/// A launcher may have bound this thread to a few of them. Linux cuts a request for all cores down
/// to those of the job.
int countJobCores() {
  CoreMask own = getAffinity();
  CoreMask all;
  std::memset(all.data(), 0xff, sizeof(all));
  sched_setaffinity(0, sizeof(all), all.data());
  all = getAffinity();
  sched_setaffinity(0, sizeof(own), own.data());
  return CPU_COUNT_S(sizeof(all), all.data());
}

/// Without a limit, the time is "max" or -1.
double readQuota(const ControlGroup &group) {
  double time = 0;
  double period = 0;
  if (group.isLegacy) {
    std::ifstream(group.folder / "cpu.cfs_quota_us") >> time;
    std::ifstream(group.folder / "cpu.cfs_period_us") >> period;
  } else {
    std::ifstream(group.folder / "cpu.max") >> time >> period;
  }
  return time > 0 && period > 0 ? time / period : 0;
}

/// The ranks of one machine.
struct Crowd {
  void add(const CoreGrant &rank) {
    for (int core : rank.cores)
      ++ranksByCore[core];
    ++ranksByGroup[rank.group];
    ++ranksByProcess[rank.process];
  }

  [[nodiscard]] double getShare(const CoreGrant &rank) const {
    double share = 0;
    for (int core : rank.cores)
      share += 1.0 / ranksByCore.at(core);
    if (rank.quota > 0)
      share = std::min(share, rank.quota / ranksByGroup.at(rank.group));
    if (std::ssize(ranksByProcess) >= rank.neighbours)
      return share;
    // Nothing is known of the neighbours outside the communicator, so they get equal parts.
    double job = rank.quota > 0 ? std::min<double>(rank.quota, rank.jobCores) : rank.jobCores;
    return std::min(share, job / rank.neighbours / ranksByProcess.at(rank.process));
  }

  std::map<int, int> ranksByCore;
  std::map<std::string, int> ranksByGroup;
  std::map<int64_t, int> ranksByProcess;
};

} // namespace

CoreGrant CoreGrant::find(const std::filesystem::path &root) {
  CoreGrant grant{getMachineName(), getpid()};
  CoreMask mask = getAffinity();
  for (int core = 0; core < int(8 * sizeof(mask)); ++core)
    if (CPU_ISSET_S(core, sizeof(mask), mask.data()))
      grant.cores.push_back(core);
  for (const ControlGroup &group : listControlGroups("cpu", root))
    if (double quota = readQuota(group); quota > 0 && (grant.quota == 0 || quota <= grant.quota)) {
      grant.group = group.identity;
      grant.quota = quota;
    }
  grant.neighbours = countLaunchedNeighbours();
  grant.jobCores = grant.neighbours > 1 ? countJobCores() : int(grant.cores.size());
  return grant;
}

std::vector<int> divideCores(std::span<const CoreGrant> ranks) {
  // Six sixths must not round down to nothing.
  constexpr double kRounding = 1e-6;
  std::map<std::string, Crowd> machines;
  for (const CoreGrant &rank : ranks)
    machines[rank.machine].add(rank);
  std::vector<int> threads;
  for (const CoreGrant &rank : ranks)
    threads.push_back(
        std::clamp(int(machines[rank.machine].getShare(rank) + kRounding), 1, kMaxThreads));
  return threads;
}

void shareCores(Communicator &communicator) {
  if (communicator.shareOfCores != 0 || communicator.getSize() == 1)
    return;
  std::vector<CoreGrant> ranks;
  for (const std::string &report : communicator.gather(pack(CoreGrant::find())))
    ranks.push_back(unpack<CoreGrant>(report));
  auto shares = unpack<std::vector<int>>(communicator.broadcast(pack(divideCores(ranks))));
  communicator.shareOfCores = shares.at(communicator.getRank());
}

// The host may have bound the thread to fewer cores since the ranks shared them.
int countOwnCores(const Communicator *communicator) {
  CoreGrant own = CoreGrant::find();
  if (int share = communicator ? communicator->shareOfCores.load() : 0; share != 0)
    return std::clamp(int(own.cores.size()), 1, share);
  return divideCores({&own, 1}).front();
}

} // namespace sphere::runtime
