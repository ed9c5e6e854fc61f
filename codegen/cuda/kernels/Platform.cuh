// All that the kernels ask of the hardware beyond CUDA C++ itself: its memories, conversions and
// tensor cores. The tests put a file of their own in its place, to run the other sources on a CPU.

#ifndef SPHERE_CUDA_PLATFORM
#define SPHERE_CUDA_PLATFORM

#define DEVICE __device__ __forceinline__

constexpr bool kHasTensorCores = __CUDA_ARCH__ >= 800;

/// Moves as one access of up to 128 bits.
template <typename T, int kWidth> struct alignas(sizeof(T) * kWidth) Pack {
  T at[kWidth];
};

DEVICE unsigned getSharedAddress(const void *pointer) {
  return unsigned(__cvta_generic_to_shared(pointer));
}

/// A tensor in global memory, of `kCount` elements. An offset is a multiple of the width.
template <typename T, long long kCount> struct Source {
  template <int kWidth, typename Index> DEVICE Pack<T, kWidth> load(Index offset) const {
    return *reinterpret_cast<const Pack<T, kWidth> *>(data + offset);
  }
  /// Starts to copy 16 bytes. They have arrived once this thread has called `waitForCopies`.
  template <typename Index> DEVICE void copyToShared(Index offset, void *to) const {
    if constexpr (kHasTensorCores)
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(getSharedAddress(to)),
                   "l"(__cvta_generic_to_global(data + offset))
                   : "memory");
    else
      *static_cast<Pack<T, 16 / sizeof(T)> *>(to) = load<16 / sizeof(T)>(offset);
  }
  const T *data;
};

DEVICE void waitForCopies() {
  if constexpr (kHasTensorCores)
    asm volatile("cp.async.wait_all;" ::: "memory");
}

/// What the launch gave the block.
DEVICE void *getSharedMemory() {
  extern __shared__ __align__(16) char memory[];
  return memory;
}

template <typename T, long long kCount> struct Target {
  template <int kWidth, typename Index>
  DEVICE void store(Index offset, const Pack<T, kWidth> &values) const {
    *reinterpret_cast<Pack<T, kWidth> *>(data + offset) = values;
  }
  T *data;
};

/// To the nearest: a tensor core would cut the low bits off.
DEVICE float roundToTf32(float value) {
  unsigned bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
  return __uint_as_float(bits);
}

DEVICE unsigned packBf16(float low, float high) {
  unsigned bits;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  return bits;
}

DEVICE unsigned short packF16(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

DEVICE float unpackF16(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

/// A warp reads four matrices of 8 by 8 elements of 16 bits from shared memory, and transposes
/// each. Lane 8i + j gives the address of row j of matrix i.
DEVICE void readTransposedMatrices(unsigned *fragments, const void *row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(fragments[0]), "=r"(fragments[1]), "=r"(fragments[2]), "=r"(fragments[3])
               : "r"(getSharedAddress(row))
               : "memory");
}

// A warp adds a product of 16 rows by 8 columns to `c`. The registers are PTX's fragments.

DEVICE void multiplyTf32Depth8(float *c, const unsigned *a, const unsigned *b) {
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

DEVICE void multiplyBf16Depth16(float *c, const unsigned *a, const unsigned *b) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

DEVICE void multiplyBf16Depth8(float *c, const unsigned *a, const unsigned *b) {
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32"
               " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
               : "r"(a[0]), "r"(a[1]), "r"(b[0]));
}

#endif
