#include "dialect/interpreter/Evaluate.h"

#include <complex>
#include <numbers>
#include <numeric>

namespace sphere::interpreter {
namespace {

struct Ring {
  double colatitude;
  std::vector<double> values;
};

double findMean(ResampleOp op, const std::vector<double> &values) {
  if (op.getMode() != ResampleMode::ShortestArc)
    return std::accumulate(values.begin(), values.end(), 0.0) / double(values.size());
  std::complex<double> resultant;
  for (double angle : values)
    resultant += std::complex(cos(angle), sin(angle));
  return std::arg(resultant);
}

Ring makePole(ResampleOp op, double colatitude, const Ring &nearest) {
  return {colatitude, std::vector(nearest.values.size(), findMean(op, nearest.values))};
}

double blend(ResampleOp op, double a, double b, double t) {
  using std::numbers::pi;
  double omega = b - a;
  if (op.getMode() == ResampleMode::ShortestArc) {
    double arc = std::remainder(omega, 2 * pi);
    return a + t * (arc == pi ? -pi : arc);
  }
  if (op.getMode() == ResampleMode::BilinearSpherical && sin(omega) > 1e-4)
    return (sin((1 - t) * omega) * a + sin(t * omega) * b) / sin(omega);
  return a + t * omega;
}

} // namespace

void evaluateResample(ResampleOp op, const Tensor &input, Tensor &result) {
  if (op.getFrom() == op.getTo()) {
    result.values = input.values;
    return;
  }
  std::vector<double> sources = tables::getRings(op.getFrom().getValue())->colatitudes;
  std::vector<double> targets = tables::getRings(op.getTo().getValue())->colatitudes;
  bool addsPoles = targets.front() < sources.front() || targets.back() > sources.back();
  int64_t columnsIn = op.getFrom().getNlon();
  int64_t columnsOut = op.getTo().getNlon();

  auto output = result.values.begin();
  for (auto next = input.values.begin(); next != input.values.end();) {
    std::vector<Ring> rings;
    for (double colatitude : sources) {
      rings.push_back({colatitude, {next, next + columnsIn}});
      next += columnsIn;
    }
    if (addsPoles && sources.front() > 0)
      rings.insert(rings.begin(), makePole(op, 0, rings.front()));
    if (addsPoles && sources.back() < std::numbers::pi)
      rings.push_back(makePole(op, std::numbers::pi, rings.back()));

    size_t j = 0;
    for (double colatitude : targets) {
      while (j + 2 < rings.size() && rings[j + 1].colatitude <= colatitude)
        ++j;
      std::vector<double> row = rings[j].values;
      for (int64_t p = 0; p < columnsIn && rings.size() > 1; ++p)
        row[p] = blend(op, row[p], rings[j + 1].values[p],
                       (colatitude - rings[j].colatitude) /
                           (rings[j + 1].colatitude - rings[j].colatitude));
      for (int64_t u = 0; u < columnsOut; ++u) {
        int64_t i = u * columnsIn / columnsOut;
        *output++ = blend(op, row[i], row[(i + 1) % columnsIn],
                          double(u * columnsIn % columnsOut) / double(columnsOut));
      }
    }
  }
}

} // namespace sphere::interpreter
