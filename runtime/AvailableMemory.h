// The kernel grants more memory than it has, and kills a process at the first touch of a page too
// many. So large needs are checked beforehand.

#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace sphere::runtime {

class Communicator;

struct MemoryLimit {
  /// Such as "this machine".
  std::string owner;
  /// Equal for the processes of one machine that share the limit.
  std::string identity;
  /// Caches that the kernel would drop count as available.
  int64_t available;
  int64_t total;
};

/// Those of the machine, of the process's control groups and of its address space. `root` holds
/// proc/ and sys/.
std::vector<MemoryLimit> listMemoryLimits(const std::filesystem::path &root = "/");

/// Throws Error, naming `purpose`, unless `bytes` fit. Of those, `held` may be in use already.
void checkMemoryFits(int64_t bytes, const std::string &purpose, int64_t held = 0);

/// All ranks call this, and all throw if those that share a limit need too much together. Ranks of
/// one process may share their tables, so only the largest `tableBytes` among them counts.
void checkMemoryFitsTogether(Communicator &communicator, int64_t ownBytes, int64_t tableBytes);

} // namespace sphere::runtime
