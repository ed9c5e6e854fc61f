#include "runtime/tables/DiscoValues.h"

#include "runtime/tables/ComposedFilter.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

namespace sphere::tables {
namespace {

constexpr double kEpsilon = 1e-9;

/// The support entries that share a function and an output ring are normalised together.
struct Group {
  double area = 0;
  double integral = 0;
  double mean = 0;
  double magnitude = 0;
};

/// The basis functions under one output ring of the whole table.
class RingValues {
public:
  explicit RingValues(const DiscoFilter &wholeFilter)
      : geometry(wholeFilter), filter(geometry.getFilter()), functions(listFunctions(filter.basis)),
        basis(filter.basis, filter.getRadius(), !filter.legacy),
        inputRings(getRings(filter.transposed ? filter.centres : filter.samples)) {}

  void compute(int64_t outputRing) {
    ring = outputRing;
    values.clear();
    std::vector<BasisValue> atPoint(functions.size());
    forEachPoint([&](const DiscoGeometry::Run &run, int64_t i) {
      PolarPoint point =
          geometry.locate(run.centreRing, run.sampleRing, geometry.getColumn(run, i));
      basis.evaluate(run.offset + i, point.distance, point.bearing, atPoint);
      values.insert(values.end(), atPoint.begin(), atPoint.end());
    });
    groups.assign(functions.size(), {});
    forEachEntry([&](const DiscoGeometry::Run &, int64_t, size_t k, double value, double weight) {
      groups[k].area += weight;
      groups[k].integral += weight * value;
    });
    for (size_t k = 0; k < groups.size(); ++k)
      if (filter.norm == DiscoNorm::Modal && !functions[k].isotropic && groups[k].area > kEpsilon)
        groups[k].mean = groups[k].integral / groups[k].area;
    forEachEntry([&](const DiscoGeometry::Run &, int64_t, size_t k, double value, double weight) {
      groups[k].magnitude += weight * std::abs(value - groups[k].mean);
    });
  }

  [[nodiscard]] const std::vector<Group> &getGroups() const { return groups; }

  /// Visits each support entry: its run, its point of that, its function, its value and its
  /// quadrature weight.
  template <typename Visit> void forEachEntry(Visit visit) const {
    const BasisValue *entry = values.data();
    forEachPoint([&](const DiscoGeometry::Run &run, int64_t i) {
      double weight = inputRings->weights[filter.transposed ? run.centreRing : run.sampleRing] /
                      double(2 * filter.samples.nlon);
      for (size_t k = 0; k < functions.size(); ++k, ++entry)
        if (entry->inSupport)
          visit(run, i, k, entry->value, weight);
    });
  }

private:
  template <typename Visit> void forEachPoint(Visit visit) const {
    Interval band = geometry.getBands(filter.transposed)[ring];
    for (int64_t inputRing = band.begin; inputRing < band.end; ++inputRing) {
      const DiscoGeometry::Run &run = geometry.getRun(ring, inputRing, filter.transposed);
      for (int64_t i = 0; i < run.count; ++i)
        visit(run, i);
    }
  }

  DiscoGeometry geometry;
  const DiscoFilter &filter;
  std::vector<BasisFunction> functions;
  FilterBasis basis;
  std::shared_ptr<const Rings> inputRings;
  int64_t ring = 0;
  std::vector<BasisValue> values;
  std::vector<Group> groups;
};

/// The mean magnitude of each function over the whole sphere. Every share of a table needs it, so
/// the last few are remembered.
class MeanMagnitudes {
public:
  static std::vector<double> find(const DiscoFilter &filter) {
    std::scoped_lock lock(mutex);
    auto found = known.find(filter);
    return found == known.end() ? std::vector<double>() : found->second;
  }

  static void remember(const DiscoFilter &filter, const std::vector<double> &means) {
    constexpr size_t kMostKept = 64;
    std::scoped_lock lock(mutex);
    if (known.size() == kMostKept)
      known.clear();
    known[filter] = means;
  }

private:
  static inline std::mutex mutex;
  static inline std::map<DiscoFilter, std::vector<double>> known;
};

/// What `group` is divided by; under the mean norm, that comes later.
double getDivisor(const DiscoFilter &filter, const Group &group) {
  switch (filter.norm) {
  case DiscoNorm::Nodal:
  case DiscoNorm::Modal:
    return group.magnitude;
  case DiscoNorm::Support:
    return group.area;
  case DiscoNorm::Geometric:
    return (1 - std::cos(filter.cutoff)) / 4;
  default:
    return 1;
  }
}

double guard(const DiscoFilter &filter, double divisor) {
  return filter.legacy ? divisor + kEpsilon : std::max(divisor, kEpsilon);
}

/// Writes the entries of one output ring that belong to the share.
void writeRing(const DiscoGeometry &share, const RingValues &ring, std::vector<double> &table) {
  const DiscoFilter &filter = share.getFilter();
  const std::vector<Group> &groups = ring.getGroups();
  Interval centres = filter.getCentreRings();
  Interval samples = filter.getSampleRings();
  double factor = filter.transposed ? double(filter.getStride()) : 1;
  std::vector<double> divisors;
  divisors.reserve(groups.size());
  for (const Group &group : groups)
    divisors.push_back(filter.norm == DiscoNorm::Mean ? 1
                                                      : guard(filter, getDivisor(filter, group)));
  bool isRaw = filter.legacy && filter.norm == DiscoNorm::None;
  ring.forEachEntry([&](const DiscoGeometry::Run &run, int64_t i, size_t k, double value,
                        double weight) {
    if (!centres.contains(run.centreRing) || !samples.contains(run.sampleRing))
      return;
    int64_t first =
        share.getRun(run.centreRing - centres.begin, run.sampleRing - samples.begin, false).offset;
    table[(first + i) * groups.size() + k] =
        isRaw ? value : factor * weight * (value - groups[k].mean) / divisors[k];
  });
}

} // namespace

std::vector<double> computeDiscoValues(const DiscoGeometry &geometry) {
  const DiscoFilter &filter = geometry.getFilter();
  if (filter.isComposed())
    return computeComposedValues(geometry);
  size_t functions = listFunctions(filter.basis).size();
  std::vector<double> table(geometry.getPointCount() * functions);
  std::vector<double> means = MeanMagnitudes::find(filter.getWhole());
  bool findsMeans = filter.norm == DiscoNorm::Mean && means.empty();
  means.resize(functions);

  Interval own = filter.transposed ? filter.getSampleRings() : filter.getCentreRings();
  int64_t ringCount = (filter.transposed ? filter.samples : filter.centres).nlat;
  RingValues ring(filter.getWhole());
  for (int64_t t = 0; t < ringCount; ++t) {
    bool isUsed = own.contains(t) && !geometry.getBands(filter.transposed)[t - own.begin].empty();
    if (isUsed || findsMeans)
      ring.compute(t);
    if (isUsed)
      writeRing(geometry, ring, table);
    for (size_t k = 0; findsMeans && k < functions; ++k)
      means[k] += ring.getGroups()[k].magnitude / double(ringCount);
  }
  if (findsMeans)
    MeanMagnitudes::remember(filter.getWhole(), means);
  for (size_t i = 0; filter.norm == DiscoNorm::Mean && i < table.size(); ++i)
    table[i] /= guard(filter, means[i % functions]);
  return table;
}

} // namespace sphere::tables
