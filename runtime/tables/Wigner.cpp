#include "runtime/tables/Wigner.h"

#include <algorithm>
#include <numbers>

namespace sphere::tables {

HalfAngle::HalfAngle(double beta) {
  // The double nearest to π stands for the south pole itself.
  long double sine = std::sin(beta / 2.0L);
  long double cosine = beta == std::numbers::pi ? 0 : std::cos(beta / 2.0L);
  logSine = std::log2(std::abs(sine));
  logCosine = std::log2(std::abs(cosine));
  hasNegativeSine = sine < 0;
  hasNegativeCosine = cosine < 0;
}

WignerSeed::WignerSeed(int64_t m, int64_t n)
    : sinePower(std::abs(m - n)), cosinePower(std::abs(m + n)),
      isNegative(n < m && (m - n) % 2 != 0) {
  auto logFactorial = [](int64_t count) {
    int sign = 0;
    return lgammal_r(count + 1.0L, &sign) / std::numbers::ln2_v<long double>;
  };
  logFactor = (logFactorial(sinePower + cosinePower) - logFactorial(sinePower) -
               logFactorial(cosinePower)) /
              2;
}

double WignerSeed::getScaled(const HalfAngle &angle, int &exponent) const {
  long double log = logFactor + (sinePower ? sinePower * angle.logSine : 0) +
                    (cosinePower ? cosinePower * angle.logCosine : 0);
  exponent = std::isinf(log) ? 0 : int(log);
  bool flips = isNegative ^ (angle.hasNegativeSine && sinePower % 2 != 0) ^
               (angle.hasNegativeCosine && cosinePower % 2 != 0);
  double magnitude = std::exp2(double(log - exponent));
  return flips ? -magnitude : magnitude;
}

WignerWalk::WignerWalk(int64_t m, int64_t n, int64_t end)
    : first(std::max(std::abs(m), std::abs(n))), seed(m, n) {
  for (int64_t l = first; l < end; ++l)
    steps.emplace_back(l, m, n);
}

std::vector<int64_t> WignerPoints::getShape() const {
  return {std::ssize(angles) / 3, bandwidth, isOnSphere ? 1 : 2 * bandwidth - 1, 2, bandwidth};
}

template <typename T> void WignerPoints::fill(T *table) const {
  int64_t points = getShape()[0];
  int64_t rows = getShape()[2];
  std::vector<WignerWalk::Angle> betas;
  betas.reserve(points);
  for (int64_t point = 0; point < points; ++point)
    betas.emplace_back(angles[3 * point]);
  for (int64_t entry = 0; entry < rows * bandwidth; ++entry) {
    int64_t row = entry / bandwidth;
    int64_t order = entry % bandwidth;
    int64_t m = isOnSphere ? order : row - (bandwidth - 1);
    int64_t n = isOnSphere ? 0 : order;
    WignerWalk walk(m, n, bandwidth);
    for (int64_t point = 0; point < points; ++point) {
      double phase = double(m) * angles[3 * point + 1] + double(n) * angles[3 * point + 2];
      double real = std::cos(phase);
      double imaginary = -std::sin(phase);
      walk.forEachDegree(betas[point], [&](int64_t l, long double precise) {
        double value = std::abs(precise) < 1e-30 ? 0 : double(precise);
        T *out = table + ((point * bandwidth + l) * rows + row) * 2 * bandwidth + order;
        out[0] = T(value * real);
        out[bandwidth] = T(value * imaginary);
      });
    }
  }
}

template void WignerPoints::fill(float *) const;
template void WignerPoints::fill(double *) const;

} // namespace sphere::tables
