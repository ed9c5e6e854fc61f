// Finds the grid of a variable, by the CF conventions and by what files do in spite of them.

#pragma once

#include "io/Variable.h"
#include "runtime/tables/Grid.h"

#include <span>

namespace sphere::files {

/// How a variable holds the points of a grid.
struct Placement {
  /// Searches `others` for the coordinates of `field`. With a `stated` grid, they only say in which
  /// order the points are stored. Throws Error.
  static Placement find(const Variable &field, std::span<const Variable *const> others,
                        const std::optional<tables::Grid> &stated);

  tables::Grid grid{};
  /// The variable's axis of the rings and that of the columns, or else that of all points.
  std::vector<size_t> axes{};
  bool isFromSouth = false;
  /// Where each column or point is stored. It is empty if they are in order.
  std::vector<int64_t> columns{};
};

/// Whether its name or its attributes say that it holds latitudes or longitudes.
bool marksPlaces(const Variable &variable);

/// The same as `Placement::find`, for a field whose attributes describe a ring grid instead of
/// listing its points. It gives nothing for any other.
std::optional<Placement> followGridMapping(const Variable &field,
                                           std::span<const Variable *const> others);

} // namespace sphere::files
