#pragma once

#include <filesystem>
#include <string_view>

namespace sphere {

/// A file that appears whole or not at all: it is written under a temporary name beside its path,
/// and renamed by `publish`. Failures throw Error and leave what was at the path.
class StagedFile {
public:
  explicit StagedFile(const std::filesystem::path &destination, int permissions = 0666);
  StagedFile(const StagedFile &) = delete;
  StagedFile &operator=(const StagedFile &) = delete;
  ~StagedFile();

  void write(std::string_view bytes);
  /// Before `publish`, for a file that must also survive a loss of power.
  void flushToDisk();
  void publish();

private:
  [[noreturn]] void fail() const;

  std::filesystem::path path;
  /// Empty for a device or a pipe, which is written in place.
  std::filesystem::path temporary;
  int descriptor = -1;
};

} // namespace sphere
