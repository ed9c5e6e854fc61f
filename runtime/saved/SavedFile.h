// Reads the sections of a saved program. Failures throw Error, and name the file.

#pragma once

#include <cstdint>
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace sphere::saved {

/// The entries of the section `about`.
using About = std::map<std::string, std::string>;

class SavedFile {
public:
  /// Checks that the file is whole, and that this release knows its format.
  explicit SavedFile(std::string path);

  /// Checks the section's hash, unless told that another rank does.
  [[nodiscard]] std::string_view read(const std::string &section, bool checks = true) const;
  /// The value of an entry that must be there.
  [[nodiscard]] const std::string &get(const std::string &key) const;
  /// The values of the entries "`prefix`.0", "`prefix`.1" and so on.
  [[nodiscard]] std::vector<std::string> list(const std::string &prefix) const;
  [[nodiscard]] int64_t getRankCount() const;

  /// Maps the code from the file, as the loader maps a library's, so no memory is ever both
  /// written and run. The result points to address 0 of the file, and keeps the code mapped.
  [[nodiscard]] std::shared_ptr<char> mapCode() const;

  [[noreturn]] void fail(const std::string &problem) const;

  const std::string path;
  About about;

private:
  void mapWhole();
  void findSections();
  void readAbout();
  [[nodiscard]] std::string_view slice(uint64_t offset, uint64_t size) const;

  struct Close {
    void operator()(FILE *stream) const { std::fclose(stream); }
  };
  std::unique_ptr<FILE, Close> file;
  std::shared_ptr<char> mapping;
  std::string_view bytes;
  std::map<std::string, std::string_view> sections;
};

} // namespace sphere::saved
