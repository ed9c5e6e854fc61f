#pragma once

#include "runtime/tables/Grid.h"

#include <span>
#include <string>

namespace sphere::run {

struct Captions {
  std::string title;
  /// A smaller line under the title.
  std::string details;
  std::string colourBar;
};

/// A PNG map of one field, with north up, longitude 0 in the middle, and a colour bar. A field of
/// both signs is blue below zero and red above; values that are not finite are grey.
std::string plotMap(std::span<const double> field, const tables::Grid &grid,
                    const Captions &captions);

} // namespace sphere::run
