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

std::vector<int64_t> WignerPoints::getShape() const {
  return {std::ssize(angles) / 3, bandwidth, isOnSphere ? 1 : 2 * bandwidth - 1, 2, bandwidth};
}

// A long double has the range for the smallest seed that matters, up to a bandwidth of thousands.
template <typename T> void WignerPoints::fill(T *table) const {
  int64_t points = getShape()[0];
  int64_t rows = getShape()[2];
  std::vector<HalfAngle> halves;
  halves.reserve(points);
  for (int64_t point = 0; point < points; ++point)
    halves.emplace_back(angles[3 * point]);
  for (int64_t entry = 0; entry < rows * bandwidth; ++entry) {
    int64_t row = entry / bandwidth;
    int64_t order = entry % bandwidth;
    int64_t m = isOnSphere ? order : row - (bandwidth - 1);
    int64_t n = isOnSphere ? 0 : order;
    int64_t first = std::max(std::abs(m), n);
    WignerSeed seed(m, n);
    std::vector<WignerStep<long double>> steps;
    for (int64_t l = first; l < bandwidth; ++l)
      steps.emplace_back(l, m, n);
    for (int64_t point = 0; point < points; ++point) {
      const double *at = &angles[3 * point];
      int exponent = 0;
      long double current = seed.getScaled(halves[point], exponent);
      current = std::ldexp(current, exponent);
      long double previous = 0;
      double cosine = std::cos(at[0]);
      double phase = double(m) * at[1] + double(n) * at[2];
      double real = std::cos(phase);
      double imaginary = -std::sin(phase);
      T *out = table + ((point * bandwidth + first) * rows + row) * 2 * bandwidth + order;
      for (const auto &step : steps) {
        double value = std::abs(current) < 1e-30 ? 0 : double(current);
        out[0] = T(value * real);
        out[bandwidth] = T(value * imaginary);
        out += rows * 2 * bandwidth;
        previous = (step.slope * cosine - step.shift) * current - step.previous * previous;
        std::swap(current, previous);
      }
    }
  }
}

template void WignerPoints::fill(float *) const;
template void WignerPoints::fill(double *) const;

} // namespace sphere::tables
