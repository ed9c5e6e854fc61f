// Compiled kernels on disk. An entry is named by the hash of its key, and starts with the hash of
// its key and content, so one that is cut short, changed or misplaced is a miss.

#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace sphere {

class DiskCache {
public:
  /// $SPHERE_CACHE_DIR, or sphere/ in the user's cache folder. Empty if caching is off.
  static std::filesystem::path getDefaultFolder();

  explicit DiskCache(std::filesystem::path folder);

  [[nodiscard]] std::optional<std::string> load(const std::string &key) const;
  void store(const std::string &key, const std::string &content);

  /// Why entries are not being kept, or empty. That only costs time, so it is no error.
  [[nodiscard]] const std::string &getProblem() const { return problem; }

private:
  [[nodiscard]] std::filesystem::path getPath(const std::string &key) const;

  std::filesystem::path folder;
  std::string problem;
};

} // namespace sphere
