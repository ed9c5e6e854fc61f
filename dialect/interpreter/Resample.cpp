#include "dialect/interpreter/Evaluate.h"
#include "runtime/tables/Points.h"

#include <complex>
#include <numbers>
#include <numeric>

namespace sphere::interpreter {
namespace {

struct Ring {
  double colatitude;
  std::vector<double> values;
};

double findMean(ResampleMode mode, const std::vector<double> &values) {
  if (mode != ResampleMode::ShortestArc)
    return std::accumulate(values.begin(), values.end(), 0.0) / double(values.size());
  std::complex<double> resultant;
  for (double angle : values)
    resultant += std::complex(cos(angle), sin(angle));
  return std::arg(resultant);
}

Ring makePole(ResampleMode mode, double colatitude, const Ring &nearest) {
  return {colatitude, std::vector(nearest.values.size(), findMean(mode, nearest.values))};
}

double blend(ResampleMode mode, double a, double b, double t) {
  using std::numbers::pi;
  double omega = b - a;
  if (mode == ResampleMode::ShortestArc) {
    double arc = std::remainder(omega, 2 * pi);
    return a + t * (arc == pi ? -pi : arc);
  }
  if (mode == ResampleMode::BilinearSpherical && sin(omega) > 1e-4)
    return (sin((1 - t) * omega) * a + sin(t * omega) * b) / sin(omega);
  return a + t * omega;
}

/// The column of `source` at or west of a point of `to`, and how far past it that point lies.
std::pair<int64_t, double> findWest(const tables::Grid &from, int64_t source,
                                    const tables::Grid &to, tables::Points::Place place) {
  int64_t length = from.getLength(source);
  long double steps =
      (place.column + (long double)to.getOffset(place.ring)) * length / to.getLength(place.ring) -
      from.getOffset(source);
  if (std::abs(steps - std::round(steps)) < 1e-9)
    steps = std::round(steps);
  return {llvm::mod(int64_t(std::floor(steps)), length), double(steps - std::floor(steps))};
}

} // namespace

void forEachBlend(const tables::Grid &from, const tables::Grid &to,
                  llvm::function_ref<void(int64_t, int64_t, double)> visit) {
  // The two poles stand before and after the rings.
  std::vector<double> nodes = tables::getRings(from)->colatitudes;
  nodes.insert(nodes.begin(), 0);
  nodes.push_back(std::numbers::pi);
  auto rings = tables::getRings(to);
  tables::Points sources(from);
  tables::Points targets(to);
  for (int64_t target = 0; target < to.countPoints(); ++target) {
    tables::Points::Place place = targets.locate(target);
    double theta = rings->colatitudes[place.ring];
    int64_t north = 0;
    while (north < from.nlat && nodes[north + 1] <= theta)
      ++north;
    double fraction =
        theta == nodes[north] ? 0 : (theta - nodes[north]) / (nodes[north + 1] - nodes[north]);
    for (auto [node, weight] : {std::pair(north, 1 - fraction), {north + 1, fraction}}) {
      int64_t ring = std::clamp<int64_t>(node - 1, 0, from.nlat - 1);
      int64_t length = from.getLength(ring);
      auto add = [&](int64_t column, double share) {
        if (weight * share != 0)
          visit(target, sources.find({ring, column % length}), weight * share);
      };
      if (auto [west, past] = findWest(from, ring, to, place); ring == node - 1) {
        add(west, 1 - past);
        add(west + 1, past);
      } else {
        for (int64_t column = 0; column < length; ++column)
          add(column, 1 / double(length));
      }
    }
  }
}

void resample(const tables::Grid &from, const tables::Grid &to, ResampleMode mode,
              const Tensor &input, Tensor &result) {
  if (tables::coincide(from, to)) {
    result.values = input.values;
    return;
  }
  if (!from.isRectangular() || !to.isRectangular()) {
    int64_t sources = from.countPoints();
    int64_t targets = to.countPoints();
    forEachBlend(from, to, [&](int64_t target, int64_t source, double weight) {
      for (int64_t field = 0; field * sources < std::ssize(input.values); ++field)
        result.values[field * targets + target] += weight * input.values[field * sources + source];
    });
    return;
  }
  std::vector<double> sources = tables::getRings(from)->colatitudes;
  std::vector<double> targets = tables::getRings(to)->colatitudes;
  bool addsPoles = targets.front() < sources.front() || targets.back() > sources.back();
  int64_t columnsIn = from.nlon;
  int64_t columnsOut = to.nlon;

  auto output = result.values.begin();
  for (auto next = input.values.begin(); next != input.values.end();) {
    std::vector<Ring> rings;
    for (double colatitude : sources) {
      rings.push_back({colatitude, {next, next + columnsIn}});
      next += columnsIn;
    }
    if (addsPoles && sources.front() > 0)
      rings.insert(rings.begin(), makePole(mode, 0, rings.front()));
    if (addsPoles && sources.back() < std::numbers::pi)
      rings.push_back(makePole(mode, std::numbers::pi, rings.back()));

    size_t j = 0;
    for (double colatitude : targets) {
      while (j + 2 < rings.size() && rings[j + 1].colatitude <= colatitude)
        ++j;
      std::vector<double> row = rings[j].values;
      for (int64_t p = 0; p < columnsIn && rings.size() > 1; ++p)
        row[p] = blend(mode, row[p], rings[j + 1].values[p],
                       (colatitude - rings[j].colatitude) /
                           (rings[j + 1].colatitude - rings[j].colatitude));
      for (int64_t u = 0; u < columnsOut; ++u) {
        auto [west, past] = findWest(from, 0, to, {0, u});
        *output++ = blend(mode, row[west], row[(west + 1) % columnsIn], past);
      }
    }
  }
}

void evaluate(ResampleOp op, Operands operands, Tensor &result) {
  resample(op.getFrom().getValue(), op.getTo().getValue(),
           op.getMode().value_or(ResampleMode::Bilinear), *operands[0], result);
}

} // namespace sphere::interpreter
