// Which samples lie under each DISCO filter. This is cheap next to the filter's values, and is all
// that costs, buffer sizes and halos depend on.

#pragma once

#include "runtime/tables/FilterBasis.h"
#include "runtime/tables/Grid.h"
#include "runtime/tables/Interval.h"

namespace sphere::tables {

enum class DiscoNorm : uint8_t { None, Nodal, Mean, Support, Modal, Geometric };

/// The recipe of a DISCO table: a filter on each point of `centres`, evaluated at `samples`.
struct DiscoFilter {
  Grid centres;
  Grid samples;
  Basis basis;
  DiscoNorm norm;
  double cutoff;
  /// Follow torch-harmonics 0.8 instead of 0.9.
  bool legacy;
  /// Normalise per sample ring, as the transposed layer does, instead of per centre ring.
  bool transposed;
  /// The rings that one rank's share of the table couples. Its values are those of the whole table.
  Interval centreShare{0, kMaxRings};
  Interval sampleShare{0, kMaxRings};
  /// If it has rings, the adjoint resamples from the centres to this grid, and convolves from
  /// there.
  Grid through{};

  auto operator<=>(const DiscoFilter &) const = default;

  /// Slightly more than the cutoff, which keeps regular grids off the rim.
  [[nodiscard]] double getRadius() const { return (1 + 1e-3) * cutoff; }
  [[nodiscard]] int64_t getStride() const { return samples.nlon / centres.nlon; }
  [[nodiscard]] Interval getCentreRings() const { return centreShare.intersect({0, centres.nlat}); }
  [[nodiscard]] Interval getSampleRings() const { return sampleShare.intersect({0, samples.nlat}); }
  [[nodiscard]] DiscoFilter getWhole() const {
    return {centres, samples,    basis,          norm,           cutoff,
            legacy,  transposed, {0, kMaxRings}, {0, kMaxRings}, through};
  }

  [[nodiscard]] bool isComposed() const { return through.nlat != 0; }
  [[nodiscard]] DiscoFilter afterResampling(const Grid &coarse) const {
    return {coarse, centres, basis,          norm,           cutoff,
            legacy, true,    {0, kMaxRings}, {0, kMaxRings}, samples};
  }
  /// The reverse of that.
  [[nodiscard]] DiscoFilter getConvolution() const {
    return {samples, through, basis, norm, cutoff, legacy, false, sampleShare};
  }
};

inline constexpr int64_t kMaxRingPairs = int64_t(1) << 22;

/// The number of pairs of a centre ring and a sample ring within the radius of each other.
int64_t countRingPairs(const DiscoFilter &filter);

/// The consecutive input rings that each output ring reads: sample rings for each centre ring, or
/// the reverse for the `adjoint`. Here and below, rings count from the start of the filter's share.
std::vector<Interval> findBands(const DiscoFilter &filter, bool adjoint);

/// A sample as seen from a centre at longitude 0.
struct PolarPoint {
  double distance;
  double bearing;
};

class DiscoGeometry {
public:
  /// The samples of one ring under the filter of one centre ring: `count` consecutive longitudes
  /// from `first`, which is at most zero. `offset` counts the points of all earlier runs.
  struct Run {
    int64_t centreRing;
    int64_t sampleRing;
    int64_t first;
    int64_t count;
    int64_t offset;
  };

  explicit DiscoGeometry(const DiscoFilter &filter);

  [[nodiscard]] const DiscoFilter &getFilter() const { return filter; }
  [[nodiscard]] const std::vector<Run> &getRuns() const { return runs; }
  [[nodiscard]] int64_t getPointCount() const { return pointCount; }

  [[nodiscard]] const std::vector<Interval> &getBands(bool adjoint) const {
    return adjoint ? sampleBands : centreBands;
  }
  [[nodiscard]] int64_t getWidestBand(bool adjoint) const;
  [[nodiscard]] const Run &getRun(int64_t outputRing, int64_t inputRing, bool adjoint) const;

  /// The longitude index of point `i` of `run`.
  [[nodiscard]] int64_t getColumn(const Run &run, int64_t i) const {
    return (run.first + i + filter.samples.nlon) % filter.samples.nlon;
  }
  [[nodiscard]] PolarPoint locate(int64_t centreRing, int64_t sampleRing, int64_t column) const;

private:
  struct Angle {
    double sine;
    double cosine;
  };
  /// A unit vector in the frame of a centre.
  struct Direction {
    double south, east, up;
  };
  static std::vector<Angle> tabulate(const std::vector<double> &angles, Interval share);
  [[nodiscard]] Direction getDirection(int64_t centreRing, int64_t sampleRing,
                                       int64_t column) const;
  [[nodiscard]] int64_t findHalfWidth(int64_t centreRing, int64_t sampleRing) const;

  DiscoFilter filter;
  std::vector<Angle> centreAngles, sampleAngles, longitudes;
  std::vector<Run> runs;
  std::vector<int64_t> firstRuns;
  std::vector<Interval> centreBands, sampleBands;
  int64_t pointCount = 0;
};

} // namespace sphere::tables
