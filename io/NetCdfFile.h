// The variables of a NetCDF file, and their values by the CF conventions. Failures throw Error.

#pragma once

#include "llvm/ADT/StringRef.h"

#include <cmath>
#include <vector>

namespace sphere::files {

struct NetCdfDimension {
  int id;
  std::string name;
  size_t length;
};

/// Valid as long as its file.
class NetCdfVariable {
public:
  NetCdfVariable(int group, int id, const std::string &prefix);

  /// Of an attribute; empty if it is absent or no text.
  [[nodiscard]] std::string getText(const char *attribute) const;
  /// Unpacked, with NaN for a missing value.
  [[nodiscard]] std::vector<double> read(const std::vector<size_t> &start,
                                         const std::vector<size_t> &counts) const;
  /// For a variable of one dimension.
  [[nodiscard]] std::vector<double> readAll() const { return read({0}, {dimensions[0].length}); }
  /// So that reading a compressed chunk in parts unpacks it once.
  void keepChunks() const;

  [[nodiscard]] bool holdsNumbers() const;

  std::string name;
  /// The name after those of its groups, as in "surface/t".
  std::string path;
  std::vector<NetCdfDimension> dimensions;

private:
  struct Numbers {
    std::vector<double> values;
    int type = 0;
  };
  struct Encoding;

  [[nodiscard]] Numbers getNumbers(const char *attribute) const;
  [[nodiscard]] Encoding getEncoding() const;

  int group;
  int id;
  int type = 0;
};

class NetCdfFile {
public:
  /// Refers to `bytes`.
  explicit NetCdfFile(llvm::StringRef bytes);
  NetCdfFile(const NetCdfFile &) = delete;
  NetCdfFile &operator=(const NetCdfFile &) = delete;
  ~NetCdfFile();

  /// Of all groups.
  [[nodiscard]] std::vector<NetCdfVariable> listVariables() const;

private:
  NetCdfFile(llvm::StringRef bytes, char padding);
  void openPadded(llvm::StringRef bytes, char padding);
  [[nodiscard]] std::vector<double> readLastValues() const;

  std::string padded;
  int id = 0;
};

} // namespace sphere::files
