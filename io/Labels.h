// What a file says about the axes of an array.

#pragma once

#include "runtime/AxisTrace.h"

#include <span>

namespace sphere::files {

/// A label for each entry of an axis: a number, a text, or neither.
struct Coordinate {
  bool operator==(const Coordinate &) const = default;

  [[nodiscard]] size_t size() const { return std::max(values.size(), texts.size()); }
  [[nodiscard]] std::string get(const std::string &attribute) const;
  /// For a person: a time as a date, and any other number with its units.
  [[nodiscard]] std::string spellEntry(size_t index) const;
  /// The first few entries.
  [[nodiscard]] std::string spellEntries() const;
  /// Whether two entries stand for the same, although their files may count time differently.
  [[nodiscard]] bool isSameEntry(size_t index, const Coordinate &other, size_t otherIndex) const;
  [[nodiscard]] bool hasSameEntries(const Coordinate &other) const;

  std::string name;
  std::vector<double> values{};
  std::map<std::string, std::string> attributes{};
  std::vector<std::string> texts{};
};

struct Axis : Coordinate {
  /// The axes of a field on `grid`.
  static std::vector<Axis> ofGrid(const tables::Grid &grid);

  bool operator==(const Axis &) const = default;

  /// With those of the points of a ring grid, which are too many to hold in every copy.
  [[nodiscard]] std::vector<Coordinate> listCompanions() const;
  [[nodiscard]] Axis pick(std::span<const int64_t> indices) const;
  /// Its coordinates, if it has one entry, as those of an array that lacks the axis.
  [[nodiscard]] std::vector<Coordinate> toScalars() const;

  /// Further coordinates along it, such as the time at which each step of a forecast is valid.
  std::vector<Coordinate> companions{};
  /// The grid of which it is a whole axis, and which axis that is.
  std::optional<tables::Grid> grid{};
  AxisRole role = AxisRole::Unknown;
};

struct Labels {
  /// The grid of the last axes, if the array is a field. It states its first longitude.
  [[nodiscard]] std::optional<tables::Grid> findGrid() const;
  /// Makes the last axes those of `grid`.
  void setGrid(const tables::Grid &grid);

  /// One for each axis. An axis of which nothing is known has no name.
  std::vector<Axis> axes;
  /// Coordinates of one entry, which hold for the whole array.
  std::vector<Coordinate> scalars{};
  std::string units{};
};

} // namespace sphere::files
