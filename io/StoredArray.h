// Arrays in files, for sphere-run and the Python package.

#pragma once

#include "runtime/tables/Grid.h"

#include <functional>
#include <map>
#include <optional>
#include <string>

namespace sphere::files {

/// An axis before the rings, such as time.
struct Axis {
  std::string name;
  /// Empty if it has no coordinates.
  std::vector<double> values;
  std::map<std::string, std::string> attributes;
  bool operator==(const Axis &) const = default;
};

/// Where and when the values of a field lie.
struct Coordinates {
  tables::Grid grid;
  /// Of column 0, in degrees. For a field that was read: at least 0, and less than one step.
  double firstLongitude = 0;
  /// One for each leading axis, or none.
  std::vector<Axis> axes;
};

struct StoredArray {
  std::vector<int64_t> shape;
  /// The element at a row-major position; a complex one takes two. For one thread at a time.
  std::function<double(int64_t)> at;
  bool isComplex = false;
  /// A `.npy` file has none. With them, rings run from the north and columns east.
  std::optional<Coordinates> coordinates;
  std::string units;
};

/// Opens a local `.npy`, `.gtx` or NetCDF file; `variable` is for the last. `fill` replaces missing
/// values and NaN. Without it, reading a missing value of a field fails. This and the array throw
/// Error with the cause alone; the caller names the file.
StoredArray openArray(const std::string &path, const std::string &variable,
                      std::optional<double> fill = std::nullopt);

} // namespace sphere::files
