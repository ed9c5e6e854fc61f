// The two floating-point types of 16 bits, as the host's code reads and writes them. They have no
// arithmetic of their own: a value turns into a `float`, and a result is rounded back.

#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace sphere {

/// A sign, an exponent, and `kFractionBits` bits of fraction, laid out as IEEE 754 says.
template <int kFractionBits> class NarrowFloat {
public:
  NarrowFloat() = default;
  /// Rounds once, to the nearest value and ties to even.
  NarrowFloat(double value)
      : bits(uint16_t((std::signbit(value) ? kSign : 0) | encode(std::abs(value)))) {}

  operator float() const {
    int exponent = (bits & kInfinity) >> kFractionBits;
    int fraction = bits & (kOne - 1);
    float magnitude = fraction ? NAN : INFINITY;
    if ((bits & kInfinity) != kInfinity)
      magnitude = float((exponent ? kOne + fraction : fraction) *
                        getPowerOfTwo(std::max(exponent, 1) - kBias - kFractionBits));
    return bits & kSign ? -magnitude : magnitude;
  }

private:
  static constexpr int kSign = 0x8000;
  /// The bit of the fraction that is not stored.
  static constexpr int kOne = 1 << kFractionBits;
  static constexpr int kInfinity = kSign - kOne;
  static constexpr int kBias = (kInfinity >> kFractionBits) / 2;

  static double getPowerOfTwo(int exponent) {
    return std::bit_cast<double>(uint64_t(exponent + 1023) << 52);
  }

  static int encode(double magnitude) {
    if (std::isnan(magnitude))
      return kInfinity | (kOne / 2);
    int exponent = std::max(int(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023, 1 - kBias);
    if (exponent > kBias)
      return kInfinity;
    // A fraction that rounds up to two carries into the exponent, and from there to infinity.
    return ((exponent + kBias - 1) << kFractionBits) +
           int(std::nearbyint(magnitude * getPowerOfTwo(kFractionBits - exponent)));
  }

  uint16_t bits;
};

using BFloat16 = NarrowFloat<7>;
using Float16 = NarrowFloat<10>;

} // namespace sphere
