// Takes the place of codegen/cuda/kernels/Platform.cuh, and of CUDA's own names, on a CPU.
//
// With COUNTS_TRAFFIC the kernels only say where they load and store. No address depends on a
// result, so the arithmetic and the barriers go, and a benchmark runs at its full size.

#define SPHERE_CUDA_PLATFORM

#include "Hooks.h"

#ifdef COUNTS_TRAFFIC
// Each access must keep a place of its own in the code.
#define DEVICE inline __attribute__((always_inline))
#else
#define DEVICE inline
#endif
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))

#ifdef COUNTS_TRAFFIC
constexpr bool kCountsTraffic = true;
#else
constexpr bool kCountsTraffic = false;
#endif
constexpr bool kHasTensorCores = ARCHITECTURE >= 80;

// <math.h> would take longer to parse than most kernels.
#define DECLARE(name, ...)                                                                         \
  extern "C" double name(double __VA_OPT__(, double __VA_ARGS__));                                 \
  extern "C" float name##f(float __VA_OPT__(, float __VA_ARGS__));
// clang-format off
DECLARE(fabs) DECLARE(ceil) DECLARE(floor) DECLARE(round) DECLARE(rint) DECLARE(trunc) DECLARE(sqrt)
DECLARE(cbrt) DECLARE(exp) DECLARE(exp2) DECLARE(expm1) DECLARE(log) DECLARE(log2) DECLARE(log10)
DECLARE(log1p) DECLARE(sin) DECLARE(cos) DECLARE(tan) DECLARE(asin) DECLARE(acos) DECLARE(atan)
DECLARE(sinh) DECLARE(cosh) DECLARE(tanh) DECLARE(asinh) DECLARE(acosh) DECLARE(atanh) DECLARE(erf)
DECLARE(erfc) DECLARE(fmod, y) DECLARE(fmax, y) DECLARE(fmin, y) DECLARE(copysign, y)
DECLARE(pow, y) DECLARE(atan2, y)
extern "C" double fma(double, double, double);
// clang-format on
extern "C" float fmaf(float, float, float);
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }

inline void __syncthreads() {
  if (!kCountsTraffic)
    emulation::waitForBlock();
}

inline void __syncwarp() {
  if (!kCountsTraffic)
    emulation::shareInWarp(nullptr, 0);
}

inline void waitForCopies() { emulation::finishCopies(); }
using emulation::getSharedMemory;

inline double __shfl_xor_sync(unsigned lanes, double value, int distance) {
  if (kCountsTraffic)
    return value;
  unsigned words[2];
  __builtin_memcpy(words, &value, 8);
  const unsigned *all = emulation::shareInWarp(words, 2);
  __builtin_memcpy(&value, all + (threadIdx.x % 32 ^ distance) * emulation::kSharedWords, 8);
  return value;
}

inline bool __any_sync(unsigned lanes, bool condition) {
  if (kCountsTraffic)
    return condition;
  unsigned word = condition;
  const unsigned *all = emulation::shareInWarp(&word, 1);
  for (int lane = 0; lane < 32; ++lane)
    word |= all[lane * emulation::kSharedWords];
  return word != 0;
}

template <typename T, int kWidth> struct alignas(sizeof(T) * kWidth) Pack {
  T at[kWidth];
};

/// Tensors lie side by side in the arena, where AddressSanitizer sees no border between them.
template <int kWidth, typename T> DEVICE T *locate(T *data, long long offset, long long count) {
  if (kCountsTraffic && emulation::countsLines)
    emulation::noteAccess(data, count, data + offset);
  else if (kCountsTraffic)
    emulation::cache.touch(data + offset);
  else if (offset < 0 || offset + kWidth > count)
    emulation::fail("an access lies outside its tensor");
  else if (reinterpret_cast<unsigned long>(data + offset) % (sizeof(T) * kWidth) != 0)
    emulation::fail("an access is not aligned to its size");
  return data + offset;
}

template <typename T, long long kCount> struct Source {
  template <int kWidth, typename Index> DEVICE Pack<T, kWidth> load(Index offset) const {
    return *reinterpret_cast<const Pack<T, kWidth> *>(locate<kWidth>(data, offset, kCount));
  }
  template <typename Index> DEVICE void copyToShared(Index offset, void *to) const {
    const T *from = locate<16 / sizeof(T)>(data, offset, kCount);
    if (!kCountsTraffic)
      emulation::startCopy(to, from);
  }
  const T *data;
};

template <typename T, long long kCount> struct Target {
  template <int kWidth, typename Index>
  DEVICE void store(Index offset, const Pack<T, kWidth> &values) const {
    T *address = locate<kWidth>(data, offset, kCount);
    if (kCountsTraffic)
      return;
    emulation::rememberStore(address, sizeof(values));
    *reinterpret_cast<Pack<T, kWidth> *>(address) = values;
  }
  T *data;
};

/// Ties go away from zero.
inline float roundToTf32(float value) {
  return value != value ? value : __uint_as_float((__float_as_uint(value) + 0x1000) & ~0x1fffU);
}

/// Ties go to even.
inline unsigned packBf16(float low, float high) {
  auto round = [](float value) {
    unsigned bits = __float_as_uint(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  };
  return round(high) << 16 | round(low);
}

// `_Float16` would need a library of the compiler.
inline unsigned short packF16(float value) {
  unsigned sign = __float_as_uint(value) >> 16 & 0x8000;
  unsigned size = __float_as_uint(value) & 0x7fffffff;
  if (size >= __float_as_uint(65536))
    return sign | (value != value ? 0x7fff : 0x7c00);
  if (size < __float_as_uint(0x1p-14f))
    return sign | (__float_as_uint(__uint_as_float(size) + 0.5f) - __float_as_uint(0.5f));
  return sign | ((size - (112 << 23) + 0xfff + (size >> 13 & 1)) >> 13);
}

inline float unpackF16(unsigned short bits) {
  unsigned word = (bits & 0x8000U) << 16 | (bits & 0x7fffU) << 13;
  return (bits & 0x7c00) == 0x7c00 ? __uint_as_float(word | 0x7f800000)
                                   : __uint_as_float(word) * 0x1p112f;
}

/// As the PTX manual lays out `ldmatrix.trans`: of matrix i, lane 4g + t gets element g of the rows
/// 2t and 2t + 1.
inline void readTransposedMatrices(unsigned *fragments, const void *row) {
  if (kCountsTraffic)
    return;
  if (reinterpret_cast<unsigned long>(row) % 16 != 0)
    emulation::fail("a row of a matrix is not aligned to its size");
  unsigned words[4];
  __builtin_memcpy(words, row, 16);
  const unsigned *all = emulation::shareInWarp(words, 4);
  int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  auto get = [&](int lane) {
    return all[lane * emulation::kSharedWords + g / 2] >> g % 2 * 16 & 0xffff;
  };
  for (int i = 0; i < 4; ++i)
    fragments[i] = get(8 * i + 2 * t) | get(8 * i + 2 * t + 1) << 16;
}

/// The fragments of `mma.sync.m16n8k*` as the PTX manual lays them out. Lane 4g + t holds rows g
/// and g + 8 of A, column g of B, and columns 2t and 2t + 1 of those rows of C. A register holds
/// `kPacked` neighbouring depths, the next four lanes' follow, and then the next register's.
template <int kDepth, int kPacked>
void multiplyFragments(float *c, const unsigned *a, const unsigned *b) {
  if (kCountsTraffic)
    return;
  constexpr int kParts = kDepth / kPacked / 4;
  unsigned words[emulation::kSharedWords] = {};
  __builtin_memcpy(words, a, 8 * kParts);
  __builtin_memcpy(words + 4, b, 4 * kParts);
  const unsigned *all = emulation::shareInWarp(words, emulation::kSharedWords);
  auto get = [&](int group, int k, int word) {
    unsigned bits = all[(4 * group + k / kPacked % 4) * emulation::kSharedWords + word];
    return __uint_as_float(kPacked == 1 ? bits & ~0x1fffU : bits >> k % 2 * 16 << 16);
  };
  int lane = threadIdx.x % 32;
  for (int i = 0; i < 4; ++i)
    for (int k = 0; k < kDepth; ++k)
      c[i] += get(lane / 4, k, k / kPacked / 4 * 2 + i / 2) *
              get(lane % 4 * 2 + i % 2, k, 4 + k / kPacked / 4);
}

inline void multiplyTf32Depth8(float *c, const unsigned *a, const unsigned *b) {
  multiplyFragments<8, 1>(c, a, b);
}
inline void multiplyBf16Depth16(float *c, const unsigned *a, const unsigned *b) {
  multiplyFragments<16, 2>(c, a, b);
}
inline void multiplyBf16Depth8(float *c, const unsigned *a, const unsigned *b) {
  multiplyFragments<8, 2>(c, a, b);
}

/// Calls a kernel with its parameters from the buffer of a launch.
template <typename... Parameters>
void invoke(void (*kernel)(Parameters...), const char *buffer, unsigned long bytes) {
  if (bytes != (sizeof(Parameters) + ...))
    emulation::fail("the parameters of a launch are not those of its kernel");
  struct Call {
    Call(void (*kernel)(Parameters...), Parameters... arguments) { kernel(arguments...); }
  };
  Call{kernel, *reinterpret_cast<const Parameters *>((buffer += sizeof(Parameters)) -
                                                     sizeof(Parameters))...};
}

/// Shared memory is the library's zero-initialised data. A GPU does not clear it.
extern "C" __attribute__((visibility("hidden"))) char __bss_start[], _end[];
extern "C" __attribute__((visibility("default"))) void findSharedMemory(char **begin, char **end) {
  *begin = __bss_start;
  *end = _end;
}
