// A kernel is a template of this folder, called with a generated `Spec`. That holds the sizes as
// constants, the tensors, and functions that compute an operand's elements or finish and store the
// result's. Grids and blocks have one axis, and each element has one writer.

#pragma once

#include "Platform.cuh"

constexpr int kWarp = 32;
constexpr unsigned kAllLanes = 0xffffffff;
/// The size of a tensor that has memory of its own, for a kernel that serves many sizes.
constexpr long long kUnknownCount = 1LL << 59;

enum class Precision { Full, Tf32, Bf16 };

// Tensors hold these two types. Kernels compute in float, and round to nearest even on the way
// back.

struct BFloat16 {
  BFloat16() = default;
  DEVICE BFloat16(float value) {
    unsigned word = __float_as_uint(value);
    if constexpr (kHasTensorCores)
      bits = (unsigned short)packBf16(value, 0);
    else
      bits = (unsigned short)(value != value ? 0x7fff : (word + 0x7fff + (word >> 16 & 1)) >> 16);
  }
  DEVICE operator float() const { return __uint_as_float(unsigned(bits) << 16); }
  unsigned short bits;
};

struct Float16 {
  Float16() = default;
  DEVICE Float16(float value) : bits(packF16(value)) {}
  DEVICE operator float() const { return unpackF16(bits); }
  unsigned short bits;
};

/// The elements of a 128-bit access.
template <typename T> constexpr int kWidest = 16 / int(sizeof(T));

template <typename A, typename B> DEVICE constexpr A least(A a, B b) { return a < b ? a : A(b); }
template <typename A, typename B> DEVICE constexpr A divideUp(A a, B b) { return (a + b - 1) / b; }
DEVICE constexpr int roundUp(int a, int b) { return divideUp(a, b) * b; }

DEVICE int getLane() { return int(threadIdx.x) % kWarp; }

// For indices, which are never negative: these are cheaper than the signed forms.
DEVICE int quotient(int a, int b) { return int(unsigned(a) / unsigned(b)); }
DEVICE long long quotient(long long a, long long b) {
  return (long long)((unsigned long long)a / (unsigned long long)b);
}
template <typename Index, typename Count> DEVICE Index modulo(Index a, Count b) {
  return a - quotient(a, Index(b)) * Index(b);
}

/// Takes the fastest axis, of `count` entries, off a flat index.
template <typename Index, typename Count> DEVICE Index peel(Index &index, Count count) {
  Index entry = modulo(index, count);
  index = quotient(index, Index(count));
  return entry;
}

DEVICE float multiplyAdd(float a, float b, float c) { return fmaf(a, b, c); }
DEVICE double multiplyAdd(double a, double b, double c) { return fma(a, b, c); }

// Unlike fmax and fmin, these keep a NaN.
template <typename T> DEVICE T maximum(T a, T b) { return a != a || a > b ? a : b; }
template <typename T> DEVICE T minimum(T a, T b) { return a != a || a < b ? a : b; }

// For shared memory. The address is a multiple of the width.
template <int kWidth, typename T> DEVICE void readPack(T *to, const T *from) {
  Pack<T, kWidth> pack = *reinterpret_cast<const Pack<T, kWidth> *>(from);
#pragma unroll
  for (int i = 0; i < kWidth; ++i)
    to[i] = pack.at[i];
}

template <int kWidth, typename T> DEVICE void writePack(T *to, const T *from) {
  Pack<T, kWidth> pack;
#pragma unroll
  for (int i = 0; i < kWidth; ++i)
    pack.at[i] = from[i];
  *reinterpret_cast<Pack<T, kWidth> *>(to) = pack;
}

/// Reads `kCount` elements, a multiple of the widest access, from an offset that is one too.
template <int kCount, typename T, long long kSize>
DEVICE void loadWide(T *to, const Source<T, kSize> &from, long long offset) {
#pragma unroll
  for (int i = 0; i < kCount; i += kWidest<T>) {
    Pack<T, kWidest<T>> pack = from.template load<kWidest<T>>(offset + i);
#pragma unroll
    for (int j = 0; j < kWidest<T>; ++j)
      to[i + j] = pack.at[j];
  }
}

template <typename T, long long kSize, typename Index>
DEVICE T loadOne(const Source<T, kSize> &from, Index offset) {
  return from.template load<1>(offset).at[0];
}
