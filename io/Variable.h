// A variable of a NetCDF file or of an xarray object, as far as finding its grid needs it.

#pragma once

#include <string>
#include <vector>

namespace sphere::files {

struct Dimension {
  int id;
  std::string name;
  size_t length;
};

class Variable {
public:
  Variable() = default;
  Variable(const Variable &) = default;
  Variable &operator=(const Variable &) = default;
  virtual ~Variable() = default;

  /// Of an attribute; empty if it is absent. A single number is spelt out.
  [[nodiscard]] virtual std::string getText(const char *attribute) const = 0;
  [[nodiscard]] virtual bool holdsNumbers() const = 0;
  /// Unpacked, with NaN for a missing value.
  [[nodiscard]] virtual std::vector<double> readAll() const = 0;

  [[nodiscard]] double countValues() const {
    double count = 1;
    for (const Dimension &dimension : dimensions)
      count *= double(dimension.length);
    return count;
  }

  std::string name;
  /// The name after those of its groups, as in "surface/t".
  std::string path;
  std::vector<Dimension> dimensions;
};

} // namespace sphere::files
