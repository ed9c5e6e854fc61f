// Where the points of a grid lie in a field. They follow each other ring by ring, except in the
// nested order of HEALPix (Górski et al., Astrophys. J., 2005). That goes through twelve square
// faces, and through each by quarters.

#pragma once

#include "runtime/tables/Grid.h"
#include "runtime/tables/Interval.h"

namespace sphere::tables {

class Points {
public:
  struct Place {
    int64_t ring, column;
  };

  explicit Points(Grid grid);

  /// The number of points on the rings before `ring`, which may be the number of rings.
  [[nodiscard]] int64_t countBefore(int64_t ring) const { return starts[ring]; }
  [[nodiscard]] Place locate(int64_t point) const;
  /// The inverse of `locate`.
  [[nodiscard]] int64_t find(Place place) const;

  /// A run of rings that holds all of `points`. In the nested order, it is that of whole faces.
  [[nodiscard]] Interval findRings(Interval points) const;
  /// Likewise a run of points that holds all of `rings`.
  [[nodiscard]] Interval findPoints(Interval rings) const;

private:
  [[nodiscard]] bool isNested() const { return grid.kind == GridKind::HealpixNested; }

  Grid grid;
  std::vector<int64_t> starts;
};

} // namespace sphere::tables
