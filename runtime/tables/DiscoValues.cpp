#include "runtime/tables/DiscoValues.h"

#include <algorithm>
#include <cmath>

namespace sphere::tables {
namespace {

constexpr double kEpsilon = 1e-9;

/// The support entries that share a function and an output ring are normalised together.
struct Group {
  double area = 0;
  double integral = 0;
  double mean = 0;
  double divisor = 0;
};

class Normaliser {
public:
  explicit Normaliser(const DiscoGeometry &geometry)
      : geometry(geometry), filter(geometry.getFilter()), functions(listFunctions(filter.basis)),
        functionCount(std::ssize(functions)),
        inputRings(getRings(filter.transposed ? filter.centres : filter.samples)),
        outputRingCount((filter.transposed ? filter.samples : filter.centres).nlat),
        groups(outputRingCount * functionCount), values(geometry.getPointCount() * functionCount),
        inSupport(values.size()) {}

  std::vector<double> run() && {
    evaluateBasis();
    if (filter.legacy && filter.norm == DiscoNorm::None)
      return std::move(values);
    findMeans();
    findDivisors();
    double factor = filter.transposed ? double(filter.getStride()) : 1;
    forEachEntry([&](double &value, double weight, const Group &group) {
      double divisor = filter.legacy ? group.divisor + kEpsilon : std::max(group.divisor, kEpsilon);
      value = factor * weight * (value - group.mean) / divisor;
    });
    return std::move(values);
  }

private:
  void evaluateBasis() {
    FilterBasis basis(filter.basis, filter.getRadius(), !filter.legacy);
    std::vector<BasisValue> atPoint(functionCount);
    int64_t entry = 0;
    for (const DiscoGeometry::Run &run : geometry.getRuns()) {
      for (int64_t i = 0; i < run.count; ++i) {
        PolarPoint point =
            geometry.locate(run.centreRing, run.sampleRing, geometry.getColumn(run, i));
        basis.evaluate(point.distance, point.bearing, atPoint);
        for (const BasisValue &value : atPoint) {
          values[entry] = value.value;
          inSupport[entry++] = value.inSupport;
        }
      }
    }
  }

  /// Visits each support entry with its quadrature weight and its group.
  template <typename Visit> void forEachEntry(Visit visit) {
    for (const DiscoGeometry::Run &run : geometry.getRuns()) {
      int64_t inputRing = filter.transposed ? run.centreRing : run.sampleRing;
      int64_t outputRing = filter.transposed ? run.sampleRing : run.centreRing;
      double weight = inputRings->weights[inputRing] / double(2 * filter.samples.nlon);
      for (int64_t point = run.offset; point < run.offset + run.count; ++point)
        for (int64_t k = 0; k < functionCount; ++k)
          if (inSupport[point * functionCount + k])
            visit(values[point * functionCount + k], weight,
                  groups[outputRing * functionCount + k]);
    }
  }

  void findMeans() {
    forEachEntry([](double value, double weight, Group &group) {
      group.area += weight;
      group.integral += weight * value;
    });
    if (filter.norm != DiscoNorm::Modal)
      return;
    for (int64_t i = 0; i < std::ssize(groups); ++i)
      if (!functions[i % functionCount].isotropic && groups[i].area > kEpsilon)
        groups[i].mean = groups[i].integral / groups[i].area;
  }

  void findDivisors() {
    forEachEntry([](double value, double weight, Group &group) {
      group.divisor += weight * std::abs(value - group.mean);
    });
    std::vector<double> averages(functionCount);
    for (int64_t i = 0; i < std::ssize(groups); ++i)
      averages[i % functionCount] += groups[i].divisor / double(outputRingCount);
    for (int64_t i = 0; i < std::ssize(groups); ++i) {
      Group &group = groups[i];
      if (filter.norm == DiscoNorm::None)
        group.divisor = 1;
      else if (filter.norm == DiscoNorm::Mean)
        group.divisor = averages[i % functionCount];
      else if (filter.norm == DiscoNorm::Support)
        group.divisor = group.area;
      else if (filter.norm == DiscoNorm::Geometric)
        group.divisor = (1 - std::cos(filter.cutoff)) / 4;
    }
  }

  const DiscoGeometry &geometry;
  const DiscoFilter &filter;
  std::vector<BasisFunction> functions;
  int64_t functionCount;
  std::shared_ptr<const Rings> inputRings;
  int64_t outputRingCount;
  std::vector<Group> groups;
  std::vector<double> values;
  std::vector<bool> inSupport;
};

} // namespace

std::vector<double> computeDiscoValues(const DiscoGeometry &geometry) {
  return Normaliser(geometry).run();
}

} // namespace sphere::tables
