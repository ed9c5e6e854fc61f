// Wigner's functions D^l_mn(α, β, γ) = exp(imα) d^l_mn(β) exp(inγ), by their recurrence in l.

#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

namespace sphere::tables {

/// d[l + 1] = (slope cos β − shift) d[l] − previous d[l − 1].
template <typename T> struct WignerStep {
  WignerStep(int64_t l, int64_t m, int64_t n) {
    auto root = [&](int64_t degree) {
      return std::sqrt(T(degree * degree - m * m) * T(degree * degree - n * n));
    };
    T ratio = T(l + 1) / root(l + 1);
    slope = ratio * T(2 * l + 1);
    shift = l == 0 ? 0 : slope * T(m * n) / T(l * (l + 1));
    previous = l == 0 ? 0 : ratio * root(l) / T(l);
  }

  T slope, shift, previous;
};

/// The sine and cosine of β / 2, each as a sign and a logarithm to base 2.
struct HalfAngle {
  explicit HalfAngle(double beta);

  long double logSine, logCosine;
  bool hasNegativeSine, hasNegativeCosine;
};

/// d^l_mn at its first degree, l = max(|m|, |n|).
class WignerSeed {
public:
  WignerSeed(int64_t m, int64_t n);

  /// The value is the result times 2^exponent.
  double getScaled(const HalfAngle &angle, int &exponent) const;

private:
  int64_t sinePower, cosinePower;
  long double logFactor;
  bool isNegative;
};

/// d^l_mn of one m and n at any angles β, one degree after another. A long double has the range for
/// the smallest seed that matters, up to 30,000 degrees.
class WignerWalk {
public:
  struct Angle {
    explicit Angle(double beta) : half(beta), cosine(std::cos(beta)) {}

    HalfAngle half;
    double cosine;
  };

  /// It covers the degrees below `end`.
  WignerWalk(int64_t m, int64_t n, int64_t end);

  /// Calls `visit(l, value)` for each degree from max(|m|, |n|) on.
  template <typename Visit> void forEachDegree(const Angle &angle, Visit visit) const {
    int exponent = 0;
    long double current = seed.getScaled(angle.half, exponent);
    current = std::ldexp(current, exponent);
    long double previous = 0;
    int64_t l = first;
    for (const auto &step : steps) {
      visit(l++, current);
      previous = (step.slope * angle.cosine - step.shift) * current - step.previous * previous;
      std::swap(current, previous);
    }
  }

private:
  int64_t first;
  WignerSeed seed;
  std::vector<WignerStep<long double>> steps;
};

/// The conjugate of D at some rotations, for the orders n ≥ 0 below a bandwidth.
struct WignerPoints {
  auto operator<=>(const WignerPoints &) const = default;

  /// [point, l, m, real and imaginary, n]. On the sphere there is one m, and the entry for n is the
  /// conjugate of D^l_n0.
  [[nodiscard]] std::vector<int64_t> getShape() const;
  template <typename T> void fill(T *table) const;

  int64_t bandwidth;
  bool isOnSphere;
  /// β, α and γ of each point.
  std::vector<double> angles;
};

} // namespace sphere::tables
