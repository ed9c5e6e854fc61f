#include "runtime/tables/ComposedFilter.h"

#include "runtime/tables/DiscoValues.h"
#include "runtime/tables/Interpolation.h"

#include <cstdlib>

namespace sphere::tables {
namespace {

/// What a fine ring takes of a coarse one: of the points beside it, and of its mean at a pole.
struct RingShare {
  RingShare(const Neighbours &neighbours, int64_t ring) {
    if (neighbours.low == ring)
      (neighbours.lowIsPole ? ofMean : ofPoints) += 1 - neighbours.fraction;
    if (neighbours.high == ring)
      (neighbours.highIsPole ? ofMean : ofPoints) += neighbours.fraction;
  }

  double ofPoints = 0;
  double ofMean = 0;
};

/// The runs of the convolution that a pair of a coarse ring and an output ring goes through.
class Paths {
public:
  explicit Paths(const DiscoFilter &filter)
      : convolution(filter.getConvolution()),
        neighbours(findRingNeighbours(filter.centres, filter.through)),
        firstCentre(filter.getCentreRings().begin),
        refinement(filter.through.nlon / filter.centres.nlon),
        stride(convolution.getFilter().getStride()) {}

  template <typename Visit>
  void forEach(int64_t centreRing, int64_t sampleRing, Visit visit) const {
    Interval band = convolution.getBands(/*adjoint=*/false)[sampleRing];
    for (int64_t fine = band.begin; fine < band.end; ++fine)
      visit(convolution.getRun(sampleRing, fine, /*adjoint=*/false),
            RingShare(neighbours[fine], firstCentre + centreRing));
  }

  DiscoGeometry convolution;
  std::vector<Neighbours> neighbours;
  int64_t firstCentre;
  /// Fine longitudes for each coarse one, and for each of the output.
  int64_t refinement, stride;
};

} // namespace

std::vector<Interval> findComposedBands(const DiscoFilter &filter) {
  std::vector<Neighbours> neighbours = findRingNeighbours(filter.centres, filter.through);
  // Both ends of the coarse rings that an output ring reads only rise.
  std::vector<int64_t> lows;
  std::vector<int64_t> highs;
  for (Interval band : findBands(filter.getConvolution(), /*adjoint=*/false)) {
    lows.push_back(band.begin < std::ssize(neighbours) ? neighbours[band.begin].low : kMaxRings);
    highs.push_back(band.end > 0 ? neighbours[band.end - 1].high : -1);
  }
  std::vector<Interval> bands;
  for (int64_t t = filter.getCentreRings().begin; t < filter.getCentreRings().end; ++t) {
    int64_t begin = std::ranges::lower_bound(highs, t) - highs.begin();
    bands.push_back(
        {begin, std::max<int64_t>(begin, std::ranges::upper_bound(lows, t) - lows.begin())});
  }
  return bands;
}

std::vector<int64_t> findComposedHalfWidths(const DiscoFilter &filter,
                                            const std::vector<Interval> &bands) {
  Paths paths(filter);
  std::vector<int64_t> halfWidths;
  for (int64_t t = 0; t < std::ssize(bands); ++t) {
    for (int64_t j = bands[t].begin; j < bands[t].end; ++j) {
      int64_t &widest = halfWidths.emplace_back(-1);
      paths.forEach(t, j, [&](const DiscoGeometry::Run &run, RingShare share) {
        if (run.count > 0 && share.ofMean != 0)
          widest = std::max(widest, filter.samples.nlon);
        if (run.count > 0 && share.ofPoints != 0)
          widest = std::max(widest, (run.count / 2 + paths.refinement - 1) / paths.stride);
      });
    }
  }
  return halfWidths;
}

std::vector<double> computeComposedValues(const DiscoGeometry &geometry) {
  const DiscoFilter &filter = geometry.getFilter();
  Paths paths(filter);
  std::vector<double> ofConvolution = computeDiscoValues(paths.convolution);
  int64_t functions = std::ssize(listFunctions(filter.basis));
  int64_t length = filter.samples.nlon;
  std::vector<double> table(geometry.getPointCount() * functions);
  for (const DiscoGeometry::Run &composed : geometry.getRuns()) {
    std::vector<double> everywhere(functions);
    double *row = table.data() + composed.offset * functions;
    auto add = [&](double *to, const double *from, double factor) {
      for (int64_t k = 0; k < functions; ++k)
        to[k] += factor * from[k];
    };
    paths.forEach(
        composed.centreRing, composed.sampleRing,
        [&](const DiscoGeometry::Run &run, RingShare share) {
          for (int64_t i = 0; i < run.count; ++i) {
            const double *values = &ofConvolution[(run.offset + i) * functions];
            add(everywhere.data(), values, share.ofMean / double(filter.centres.nlon));
            // The coarse point is spread over the fine longitudes around 0, as a triangle.
            for (int64_t fine = 1 - paths.refinement;
                 share.ofPoints != 0 && fine < paths.refinement; ++fine) {
              int64_t shift = fine - (run.first + i);
              if (shift % paths.stride == 0)
                add(row + (shift / paths.stride - composed.first + 2 * length) % length * functions,
                    values,
                    share.ofPoints * (1 - double(std::abs(fine)) / double(paths.refinement)));
            }
          }
        });
    for (int64_t i = 0; i < composed.count; ++i)
      add(row + i * functions, everywhere.data(), 1);
  }
  return table;
}

} // namespace sphere::tables
