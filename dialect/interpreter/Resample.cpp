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

} // namespace

void resample(tables::Grid from, tables::Grid to, ResampleMode mode, const Tensor &input,
              Tensor &result) {
  if (from == to) {
    result.values = input.values;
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
        int64_t i = u * columnsIn / columnsOut;
        *output++ = blend(mode, row[i], row[(i + 1) % columnsIn],
                          double(u * columnsIn % columnsOut) / double(columnsOut));
      }
    }
  }
}

void evaluate(ResampleOp op, Operands operands, Tensor &result) {
  resample(op.getFrom().getValue(), op.getTo().getValue(),
           op.getMode().value_or(ResampleMode::Bilinear), *operands[0], result);
}

} // namespace sphere::interpreter
