// Slurm and containers hold a job to its memory and its processor time by control groups, which
// Linux shows as folders of small files.

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace sphere::runtime {

struct ControlGroup {
  std::filesystem::path folder;
  /// The names of the files differ between the two versions of control groups.
  bool isLegacy;
  /// Equal for the processes of one machine that are in the group.
  std::string identity;
};

/// The groups that limit this process's "memory" or "cpu", from its own up to the top. `root`
/// holds proc/ and sys/.
std::vector<ControlGroup> listControlGroups(const std::string &controller,
                                            const std::filesystem::path &root);

/// The number after `key` at the start of a line; with no key, the first in the file.
std::optional<int64_t> readSystemNumber(const std::filesystem::path &path,
                                        const std::string &key = "");

/// Equal for the ranks that run on one machine.
std::string getMachineName();

} // namespace sphere::runtime
