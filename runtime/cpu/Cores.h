// How many threads a program starts unless it is told: as many as the job has cores for this rank.

#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace sphere::runtime {

class Communicator;

/// What a thread may use, and what it knows of those that compete with it.
struct CoreGrant {
  /// `root` holds proc/ and sys/.
  static CoreGrant find(const std::filesystem::path &root = "/");

  std::string machine;
  int64_t process = 0;
  /// The cores that it may run on.
  std::vector<int> cores;
  /// The tightest control group, and the cores' worth of time that it grants; 0 for no limit.
  std::string group;
  double quota = 0;
  /// The processes that the launcher has started on the machine, and the cores that all may use.
  int neighbours = 1;
  int jobCores = 0;
};

/// The threads for each of some ranks. Those that may run on one core divide it among them.
std::vector<int> divideCores(std::span<const CoreGrant> ranks);

/// All ranks call this. The first call sets the communicator's `shareOfCores`.
void shareCores(Communicator &communicator);

/// The default number of threads. `communicator` may be null.
int countOwnCores(const Communicator *communicator);

} // namespace sphere::runtime
