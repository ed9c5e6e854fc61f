// The variables of a NetCDF file, and their values by the CF conventions. Failures throw Error.

#pragma once

#include "io/Variable.h"

#include "llvm/ADT/StringRef.h"

#include <cmath>
#include <span>

namespace sphere::files {

/// Valid as long as its file.
class NetCdfVariable final : public Variable {
public:
  NetCdfVariable(int group, int id, const std::string &prefix);

  [[nodiscard]] std::string getText(const char *attribute) const override;
  [[nodiscard]] bool holdsNumbers() const override;
  [[nodiscard]] std::vector<double> readAll() const override;
  /// Unpacked, with NaN for a missing value.
  [[nodiscard]] std::vector<double> read(const std::vector<size_t> &start,
                                         const std::vector<size_t> &counts) const;
  /// Says which attribute makes a value missing, if a bound does.
  [[nodiscard]] std::string explainGap(const std::vector<size_t> &place) const;
  /// So that reading a compressed chunk in parts unpacks it once.
  void keepChunks() const;

  /// Without the last dimension of an array of characters, which is that of each text.
  [[nodiscard]] std::span<const Dimension> getEntryDimensions() const;
  /// Gives nothing unless the variable holds texts.
  [[nodiscard]] std::vector<std::string> readTexts() const;

private:
  struct Numbers {
    std::vector<double> values;
    int type = 0;
  };
  struct Encoding;

  [[nodiscard]] Numbers getNumbers(const char *attribute) const;
  [[nodiscard]] Encoding getEncoding() const;
  [[nodiscard]] std::vector<double> readStored(const std::vector<size_t> &start,
                                               const std::vector<size_t> &counts) const;
  [[nodiscard]] bool isUnsigned() const;
  /// Throws if the library lacks a filter with which the variable was compressed.
  void checkFilters() const;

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

  [[nodiscard]] bool isWrittenBySphere() const;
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
