#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace sphere {

/// A file that appears whole or not at all. It is written without a name, so that a kill leaves
/// nothing; on a file system that cannot do that, under a temporary name beside its path. Failures
/// throw Error and leave what was at the path.
class StagedFile {
public:
  static constexpr std::string_view kTemporaryPrefix = ".sphere-";

  /// By default it gets the permissions of the file that it replaces.
  explicit StagedFile(const std::filesystem::path &destination,
                      std::optional<int> permissions = std::nullopt);
  StagedFile(const StagedFile &) = delete;
  StagedFile &operator=(const StagedFile &) = delete;
  ~StagedFile();

  void write(std::string_view bytes);
  /// A path by which a library can write the file instead.
  [[nodiscard]] std::string getHandlePath() const;
  /// Another descriptor of the file, which the caller closes. It outlasts `publish`.
  [[nodiscard]] int duplicateDescriptor() const;
  /// For a file that must also survive a loss of power.
  void flushToDisk();
  /// Gives up the descriptor. After this, a full disk can no longer make `publish` fail.
  void finish();
  void publish();

private:
  [[nodiscard]] std::filesystem::path makeTemporaryName() const;
  [[noreturn]] void fail() const;

  std::filesystem::path path;
  std::filesystem::path temporary;
  std::optional<int> permissions;
  /// A device or a pipe.
  bool isInPlace = false;
  int descriptor = -1;
  uint64_t size = 0;
};

} // namespace sphere
