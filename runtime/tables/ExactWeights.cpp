#include "runtime/tables/ExactWeights.h"

#include "runtime/tables/Fourier.h"

#include <algorithm>

namespace sphere::tables {
namespace {

constexpr int64_t kColumns = 16;

/// Works on columns of values around a whole meridian circle.
class CircleWeights {
public:
  explicit CircleWeights(const Grid &grid)
      : isShifted(grid.kind == GridKind::CellCentred), points(2 * grid.nlat - (isShifted ? 0 : 2)),
        coarse(points), fine(2 * points), rings(getRings({GridKind::Equiangular, points + 1, 1})) {}

  [[nodiscard]] int64_t getPointCount() const { return points; }
  [[nodiscard]] int64_t getMirror(int64_t ring) const {
    return (points - int64_t(isShifted) - ring) % points;
  }

  /// The operator is real, so the forward transform also serves as the inverse of a conjugate.
  void apply(std::vector<Complex> &circle) {
    coarse.run(circle);
    std::vector<Complex> refined(2 * points * kColumns);
    forEachMode([&](int64_t at, int64_t fineAt, Complex factor) {
      refined[fineAt] += std::conj(factor * circle[at]);
    });
    fine.run(refined);
    for (int64_t i = 0; i < std::ssize(refined); ++i) {
      int64_t ring = std::min(i / kColumns, 2 * points - i / kColumns);
      refined[i] *= rings->weights[ring] * (ring % points == 0 ? 1 : 0.5);
    }
    fine.run(refined);
    std::ranges::fill(circle, 0);
    forEachMode([&](int64_t at, int64_t fineAt, Complex factor) {
      circle[at] += factor * std::conj(refined[fineAt]);
    });
    coarse.run(circle);
  }

private:
  /// Visits each coefficient with its place on both circles. The highest mode is split evenly.
  template <typename Visit> void forEachMode(Visit visit) const {
    for (int64_t mode = -points / 2; mode <= points / 2; ++mode) {
      Complex factor =
          getRootOfUnity(isShifted ? (mode + 2 * points) % (2 * points) : 0, 2 * points) *
          (2 * std::abs(mode) == points ? 0.5 : 1) / double(points);
      for (int64_t column = 0; column < kColumns; ++column)
        visit((mode + points) % points * kColumns + column,
              (mode + 2 * points) % (2 * points) * kColumns + column, factor);
    }
  }

  bool isShifted;
  int64_t points;
  FourierTransform coarse, fine;
  std::shared_ptr<const Rings> rings;
};

} // namespace

template <typename T> void ExactWeights::fill(T *table) const {
  CircleWeights weights(grid);
  int64_t rings = grid.nlat;
  for (int64_t first = 0; first < rings; first += kColumns) {
    int64_t count = std::min(kColumns, rings - first);
    std::vector<Complex> circle(weights.getPointCount() * kColumns);
    for (int64_t column = 0; column < count; ++column)
      circle[(first + column) * kColumns + column] = 1;
    weights.apply(circle);
    // The operator commutes with the mirror, so one response gives that of both continuations.
    auto countImages = [&](int64_t ring) { return weights.getMirror(ring) == ring ? 1 : 2; };
    for (int64_t column = 0; column < count; ++column) {
      for (int64_t ring = 0; ring < rings; ++ring) {
        double here = circle[ring * kColumns + column].real();
        double mirrored = circle[weights.getMirror(ring) * kColumns + column].real();
        double images = countImages(ring) * countImages(first + column) / 2.0;
        table[(first + column) * rings + ring] = T(images * (here + mirrored));
        table[(rings + first + column) * rings + ring] = T(images * (here - mirrored));
      }
    }
  }
}

template void ExactWeights::fill(float *) const;
template void ExactWeights::fill(double *) const;

int64_t countResolvedDegrees(const Grid &grid, bool isExact) {
  switch (grid.kind) {
  case GridKind::LegendreGauss:
    return grid.nlat;
  case GridKind::Lobatto:
    return grid.nlat - 1;
  case GridKind::Equiangular:
    return isExact ? grid.nlat - 1 : (grid.nlat + 1) / 2;
  case GridKind::CellCentred:
    return isExact ? grid.nlat : (grid.nlat + 1) / 2;
  case GridKind::NorthPole:
    return grid.nlat / 2;
  case GridKind::Healpix:
  case GridKind::HealpixNested:
  case GridKind::Octahedral:
  case GridKind::ReducedGauss:
    return (grid.nlat + 1) / 2;
  case GridKind::Trapezoidal:
    break;
  }
  return 1;
}

} // namespace sphere::tables
