#include "runtime/ControlGroups.h"

#include <array>
#include <fstream>
#include <sstream>

#include <sys/stat.h>
#include <unistd.h>

namespace sphere::runtime {

// A container mounts its own group as the top, and the folders below that are then absent.
std::vector<ControlGroup> listControlGroups(const std::string &controller,
                                            const std::filesystem::path &root) {
  std::vector<ControlGroup> groups;
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string number, controllers, own; std::getline(file, number, ':') &&
                                             std::getline(file, controllers, ':') &&
                                             std::getline(file, own);) {
    bool isLegacy = !controllers.empty();
    if (isLegacy && ("," + controllers + ",").find("," + controller + ",") == std::string::npos)
      continue;
    std::filesystem::path mount = root / "sys/fs/cgroup" / (isLegacy ? controller : "");
    for (auto group = std::filesystem::path(own).relative_path();; group = group.parent_path()) {
      if (struct stat status{}; stat((mount / group).c_str(), &status) == 0)
        groups.push_back({mount / group, isLegacy, "group-" + std::to_string(status.st_ino)});
      if (group.empty())
        break;
    }
  }
  return groups;
}

std::optional<int64_t> readSystemNumber(const std::filesystem::path &path, const std::string &key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);)
    if (int64_t number = 0;
        line.starts_with(key) && std::istringstream(line.substr(key.size())) >> number)
      return number;
  return std::nullopt;
}

std::string getMachineName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

} // namespace sphere::runtime
