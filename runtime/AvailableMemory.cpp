#include "runtime/AvailableMemory.h"

#include "runtime/ControlGroups.h"
#include "runtime/Error.h"
#include "runtime/comm/Communicator.h"
#include "runtime/plan/Plan.h"

#include <iomanip>
#include <map>
#include <sstream>

#include <sys/resource.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace sphere::runtime {
namespace {

/// Finding the limits would cost more than allocating this.
constexpr int64_t kNegligibleBytes = int64_t(16) << 20;

int64_t readKilobytes(const fs::path &path, const std::string &key) {
  return 1024 * readSystemNumber(path, key).value_or(0);
}

void addGroupLimit(std::vector<MemoryLimit> &limits, const ControlGroup &group) {
  auto read = [&](const char *unified, const char *legacy) {
    return readSystemNumber(group.folder / (group.isLegacy ? legacy : unified));
  };
  std::optional<int64_t> limit = read("memory.max", "memory.limit_in_bytes");
  if (!limit || *limit >= limits.front().total)
    return;
  int64_t used = read("memory.current", "memory.usage_in_bytes").value_or(0);
  std::string prefix = group.isLegacy ? "total_" : "";
  for (const char *cache : {"active_file ", "inactive_file "})
    used -= readSystemNumber(group.folder / "memory.stat", prefix + cache).value_or(0);
  limits.push_back({"this job's control group", group.identity,
                    std::clamp<int64_t>(*limit - used, 0, *limit), *limit});
}

std::string describeShortage(const std::string &need, double bytes, const MemoryLimit &limit) {
  return need + " " + formatQuantity(bytes, "B") + " of memory, but " + limit.owner + " has " +
         formatQuantity(double(limit.available), "B") + " available, of " +
         formatQuantity(double(limit.total), "B");
}

/// Each report is a machine, a process, two numbers of bytes, and the rank's limits.
void checkReports(const std::vector<std::string> &reports) {
  struct Pool {
    MemoryLimit limit;
    int ranks = 0;
    double bytes = 0;
    std::map<int64_t, int64_t> tablesByProcess;
  };
  std::map<std::pair<std::string, std::string>, Pool> pools;
  for (const std::string &report : reports) {
    std::istringstream words(report);
    std::string machine;
    int64_t process = 0;
    int64_t own = 0;
    int64_t tables = 0;
    words >> std::quoted(machine) >> process >> own >> tables;
    for (MemoryLimit limit;
         words >> std::quoted(limit.owner) >> limit.identity >> limit.available >> limit.total;) {
      Pool &pool = pools[{machine, limit.identity}];
      int64_t &counted = pool.tablesByProcess[process];
      pool.limit = limit;
      ++pool.ranks;
      pool.bytes += double(own) + double(std::max<int64_t>(tables - counted, 0));
      counted = std::max(counted, tables);
    }
  }
  for (const auto &[key, pool] : pools)
    if (pool.ranks > 1 && pool.bytes > double(pool.limit.available))
      throw Error(describeShortage(std::to_string(pool.ranks) + " ranks together need", pool.bytes,
                                   pool.limit));
}

} // namespace

std::vector<MemoryLimit> listMemoryLimits(const fs::path &root) {
  fs::path machine = root / "proc/meminfo";
  int64_t total = readKilobytes(machine, "MemTotal:") + readKilobytes(machine, "SwapTotal:");
  int64_t available = readKilobytes(machine, "MemAvailable:") + readKilobytes(machine, "SwapFree:");
  if (!readSystemNumber(machine, "MemAvailable:"))
    total = available = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  std::vector<MemoryLimit> limits = {{"this machine", "machine", available, total}};

  for (const ControlGroup &group : listControlGroups("memory", root))
    addGroupLimit(limits, group);

  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur < INT64_MAX) {
    auto most = int64_t(space.rlim_cur);
    int64_t mapped = readKilobytes(root / "proc/self/status", "VmSize:");
    limits.push_back({"the address space (ulimit -v)", "process-" + std::to_string(getpid()),
                      std::max<int64_t>(most - mapped, 0), most});
  }
  return limits;
}

void checkMemoryFits(int64_t bytes, const std::string &purpose, int64_t held) {
  if (bytes <= kNegligibleBytes)
    return;
  for (const MemoryLimit &limit : listMemoryLimits())
    if (bytes > limit.total || bytes - held > limit.available)
      throw Error(describeShortage(purpose + " needs", double(bytes), limit));
}

void checkMemoryFitsTogether(Communicator &communicator, int64_t ownBytes, int64_t tableBytes) {
  if (communicator.getSize() == 1)
    return;
  std::ostringstream report;
  report << std::quoted(getMachineName()) << " " << getpid() << " " << ownBytes << " "
         << tableBytes;
  for (const MemoryLimit &limit : listMemoryLimits())
    report << " " << std::quoted(limit.owner) << " " << limit.identity << " " << limit.available
           << " " << limit.total;
  std::vector<std::string> reports = communicator.gather(report.str());
  communicator.agree([&] { checkReports(reports); });
}

} // namespace sphere::runtime
