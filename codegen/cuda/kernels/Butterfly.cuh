// Complex numbers, and Fourier transforms of a few of them in a thread's registers.

#pragma once

#include "Basics.cuh"

template <typename T> struct alignas(2 * sizeof(T)) Complex {
  DEVICE Complex operator+(Complex z) const { return {re + z.re, im + z.im}; }
  DEVICE Complex operator-(Complex z) const { return {re - z.re, im - z.im}; }
  DEVICE Complex operator*(Complex z) const {
    return {multiplyAdd(re, z.re, -im * z.im), multiplyAdd(re, z.im, im * z.re)};
  }
  DEVICE Complex conjugate() const { return {re, -im}; }
  T re, im;
};

/// exp(−2πi k / n) for each k below n, by the series, since they must be constants.
template <int kCount> struct Roots {
  DEVICE constexpr Roots() {
    for (int k = 0; k < kCount; ++k) {
      double angle = -6.283185307179586 * (2 * k > kCount ? k - kCount : k) / kCount;
      double term = 1;
      for (int power = 0; power < 40; term *= angle / ++power)
        (power % 2 == 0 ? re[k] : im[k]) += power % 4 < 2 ? term : -term;
    }
  }
  double re[kCount] = {}, im[kCount] = {};
};

template <int kCount, typename T> DEVICE Complex<T> rotate(Complex<T> z, int k) {
  constexpr Roots<kCount> kRoots;
  if (k == 0)
    return z;
  if (4 * k == kCount)
    return {z.im, -z.re};
  return z * Complex<T>{T(kRoots.re[k]), T(kRoots.im[k])};
}

template <int kCount, typename T> DEVICE void butterfly(Complex<T> (&x)[kCount]) {
  if constexpr (kCount % 2 == 0) {
    constexpr int kHalf = kCount / 2;
    Complex<T> even[kHalf], odd[kHalf];
#pragma unroll
    for (int k = 0; k < kHalf; ++k) {
      even[k] = x[k] + x[k + kHalf];
      odd[k] = rotate<kCount>(x[k] - x[k + kHalf], k);
    }
    butterfly(even);
    butterfly(odd);
#pragma unroll
    for (int k = 0; k < kCount; ++k)
      x[k] = k % 2 == 0 ? even[k / 2] : odd[k / 2];
  } else if constexpr (kCount > 1) {
    Complex<T> sums[kCount];
#pragma unroll
    for (int k = 0; k < kCount; ++k) {
      sums[k] = x[0];
#pragma unroll
      for (int j = 1; j < kCount; ++j)
        sums[k] = sums[k] + rotate<kCount>(x[j], j * k % kCount);
    }
#pragma unroll
    for (int k = 0; k < kCount; ++k)
      x[k] = sums[k];
  }
}
