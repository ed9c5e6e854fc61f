// Defines the dimensions and the coordinates of a NetCDF file that is being written. Variables
// share those that are equal, and one whose name is taken gets a number. Failures throw Error.

#pragma once

#include "io/Labels.h"

#include <set>

namespace sphere::files {

void setAttribute(int file, int variable, const std::string &name, const std::string &text);

class NetCdfCoordinates {
public:
  /// The variables of the file have these `names`.
  NetCdfCoordinates(int file, std::set<std::string> names) : file(file), names(std::move(names)) {}

  /// Returns the dimension and its variable, whose values the caller writes.
  std::pair<int, int> defineUnlimited(const Coordinate &coordinate);
  /// Returns the dimension.
  int define(const Axis &axis, int64_t length);
  /// Tells a variable of its scalars, its companions and its grid mapping. Its axes are defined.
  void attach(int variable, const Labels &labels, std::span<const int64_t> shape);
  /// After the definitions have ended.
  void write() const;

private:
  struct DefinedAxis {
    Axis axis;
    int64_t length;
    int dimension;
    std::string companions;
  };

  std::string claim(const std::string &name);
  int addDimension(const std::string &name, size_t length) const;
  void addVariable(const std::string &name, Coordinate coordinate, std::vector<int> dimensions);
  const DefinedAxis &find(const Axis &axis, int64_t length);
  std::string defineMapping(const tables::Grid &grid);

  int file;
  std::set<std::string> names;
  std::vector<DefinedAxis> axes;
  std::vector<std::pair<Coordinate, std::string>> scalars;
  std::map<tables::Grid, std::string> mappings;
  /// The bytes of each variable.
  std::map<int, std::string> contents;
};

} // namespace sphere::files
