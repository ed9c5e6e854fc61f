// Arrays in files, for sphere-run and the Python package.

#pragma once

#include "io/Labels.h"

#include <functional>

namespace sphere::files {

/// Its functions throw Error with the cause alone; the caller names the file.
struct StoredArray {
  /// Keeps only these entries of an axis.
  void pick(size_t axis, const std::vector<int64_t> &indices);
  /// Takes on a shape that differs only by axes of one entry, and returns whether `wanted` is one.
  bool reshape(const std::vector<int64_t> &wanted);
  /// Makes a field on a rectangular grid start at another of its columns, if one lies there.
  bool startAt(double longitude);

  std::vector<int64_t> shape;
  /// The element at a row-major position; a complex one takes two. For one thread at a time.
  std::function<double(int64_t)> at{};
  bool isComplex = false;
  /// On a grid, rings run from the north and columns east.
  Labels labels{};
  /// Says why the element at a position is missing, if there is more to say than that. It is null
  /// in a format that knows no missing values.
  std::function<std::string(int64_t)> explainGap{};
};

/// Entries of the axis or the coordinate `axis`: labels or dates, or `@N` for the one at position
/// N.
struct Selection {
  std::string axis;
  std::vector<std::string> entries;
};

struct ReadOptions {
  /// Of a NetCDF file.
  std::string variable{};
  /// It stands in for what the file says, or does not say, of its grid.
  std::optional<tables::Grid> grid{};
  std::vector<Selection> selections{};
};

/// Opens a local `.npy`, `.gtx` or NetCDF file. The array gives NaN for a missing value.
StoredArray openArray(const std::string &path, const ReadOptions &options = {});

/// Reads an array, and replaces its missing values. Without a `fill`, it refuses them.
struct Filler {
  double operator()(int64_t position);
  /// Says that `filled` of the `count` values were replaced, and why if that was all of them.
  [[nodiscard]] std::string describe(int64_t count) const;

  StoredArray array;
  std::optional<double> fill{};
  int64_t filled = 0;
};

} // namespace sphere::files
