// Compiled kernels on disk. An entry is named by the hash of its key, and starts with the hash of
// its key and content, so one that is cut short, changed or misplaced is a miss. The entries are
// spread over subfolders with equal shares of the size, so that making room lists only one.

#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace sphere {

class DiskCache {
public:
  /// $SPHERE_CACHE_DIR, or sphere/ in the user's cache folder. Empty if caching is off.
  static std::filesystem::path getDefaultFolder();

  /// Without `mostBytes`, $SPHERE_CACHE_MEGABYTES gives the size.
  explicit DiskCache(std::filesystem::path folder, std::optional<int64_t> mostBytes = std::nullopt);

  [[nodiscard]] std::optional<std::string> load(const std::string &key) const;
  /// Removes the entries that were used longest ago, as far as it needs their room.
  void store(const std::string &key, const std::string &content);

  /// Why entries are not being kept, or empty. That only costs time, so it is no error.
  [[nodiscard]] const std::string &getProblem() const { return problem; }

private:
  [[nodiscard]] std::filesystem::path getPath(const std::string &key) const;

  std::filesystem::path folder;
  int64_t subfolderBytes = 0;
  std::string problem;
};

} // namespace sphere
