#include "runtime/AvailableMemory.h"

#include "runtime/Error.h"
#include "runtime/comm/Communicator.h"
#include "runtime/plan/Plan.h"

#include <fstream>
#include <iomanip>
#include <map>
#include <sstream>

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace sphere::runtime {
namespace {

/// Finding the limits would cost more than allocating this.
constexpr int64_t kNegligibleBytes = int64_t(16) << 20;

/// The number after `key` at the start of a line; with no key, the first in the file.
std::optional<int64_t> readNumber(const fs::path &path, const std::string &key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);)
    if (int64_t number = 0;
        line.starts_with(key) && std::istringstream(line.substr(key.size())) >> number)
      return number;
  return std::nullopt;
}

int64_t readKilobytes(const fs::path &path, const std::string &key) {
  return 1024 * readNumber(path, key).value_or(0);
}

/// The names differ between the two versions of control groups.
struct GroupFiles {
  const char *mount, *limit, *usage, *prefix;
};
constexpr GroupFiles kUnifiedFiles = {"sys/fs/cgroup", "memory.max", "memory.current", ""};
constexpr GroupFiles kLegacyFiles = {"sys/fs/cgroup/memory", "memory.limit_in_bytes",
                                     "memory.usage_in_bytes", "total_"};

/// A container mounts its own group as the top, and the folders below that are then absent.
void addGroupLimits(std::vector<MemoryLimit> &limits, const fs::path &root, const GroupFiles &files,
                    fs::path group) {
  for (;; group = group.parent_path()) {
    fs::path folder = root / files.mount / group;
    struct stat status{};
    if (std::optional<int64_t> limit = readNumber(folder / files.limit);
        limit && *limit < limits.front().total && stat(folder.c_str(), &status) == 0) {
      int64_t used = readNumber(folder / files.usage).value_or(0);
      for (const char *cache : {"active_file ", "inactive_file "})
        used -= readNumber(folder / "memory.stat", files.prefix + std::string(cache)).value_or(0);
      limits.push_back({"this job's control group", "group-" + std::to_string(status.st_ino),
                        std::clamp<int64_t>(*limit - used, 0, *limit), *limit});
    }
    if (group.empty())
      return;
  }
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
  if (!readNumber(machine, "MemAvailable:"))
    total = available = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  std::vector<MemoryLimit> limits = {{"this machine", "machine", available, total}};

  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(groups, number, ':') &&
                                               std::getline(groups, controllers, ':') &&
                                               std::getline(groups, group);)
    if (controllers.empty() || controllers == "memory")
      addGroupLimits(limits, root, controllers.empty() ? kUnifiedFiles : kLegacyFiles,
                     fs::path(group).relative_path());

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
  std::array<char, 256> machine{};
  gethostname(machine.data(), machine.size() - 1);
  std::ostringstream report;
  report << std::quoted(machine.data()) << " " << getpid() << " " << ownBytes << " " << tableBytes;
  for (const MemoryLimit &limit : listMemoryLimits())
    report << " " << std::quoted(limit.owner) << " " << limit.identity << " " << limit.available
           << " " << limit.total;
  std::vector<std::string> reports = communicator.gather(report.str());
  communicator.agree([&] { checkReports(reports); });
}

} // namespace sphere::runtime
