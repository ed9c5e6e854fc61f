// Packs and unpacks messages. One kernel serves all shapes, and a launch makes many copies, since
// an exchange has one for each peer. The layouts are those of `BlockCopy::encode`.

#pragma once

#include "Basics.cuh"

constexpr int kCopyThreads = 256;

/// In the order of runtime/ElementType.h.
enum class Element { F32, F64, Bool, BF16, F16 };

/// runtime/cuda/Copies.h has its twin.
struct Copies {
  struct {
    const void *from;
    void *to;
    const long long *layout;
  } at[64];
  long long blocksEach;
};

template <typename T> DEVICE T combine(long long combiner, T a, T b) {
  return combiner == 1   ? T(a + b)
         : combiner == 2 ? T(a * b)
         : combiner == 3 ? maximum(a, b)
                         : minimum(a, b);
}

template <typename T, int kWidth>
DEVICE void copyUnit(const void *from, void *to, long long source, long long target,
                     long long combiner) {
  auto unit =
      Source<T, kUnknownCount>{static_cast<const T *>(from)}.template load<kWidth>(source * kWidth);
  if (combiner != 0) {
    auto old =
        Source<T, kUnknownCount>{static_cast<T *>(to)}.template load<kWidth>(target * kWidth);
#pragma unroll
    for (int i = 0; i < kWidth; ++i)
      unit.at[i] = combine(combiner, old.at[i], unit.at[i]);
  }
  Target<T, kUnknownCount>{static_cast<T *>(to)}.store(target * kWidth, unit);
}

/// A unit is one element, or as many as fill 16 bytes.
template <typename T>
DEVICE void copyUnitOf(long long unitBytes, const void *from, void *to, long long source,
                       long long target, long long combiner) {
  if (unitBytes == 16)
    copyUnit<T, kWidest<T>>(from, to, source, target, combiner);
  else
    copyUnit<T, 1>(from, to, source, target, combiner);
}

DEVICE void copyBlocks(const Copies &copies) {
  long long index = blockIdx.x;
  long long block = peel(index, copies.blocksEach);
  const void *from = copies.at[index].from;
  void *to = copies.at[index].to;
  Source<long long, kUnknownCount> layout{copies.at[index].layout};
  long long units = loadOne(layout, 0), unitBytes = loadOne(layout, 1);
  auto element = Element(loadOne(layout, 2));
  long long combiner = loadOne(layout, 3);
  for (long long unit = block * kCopyThreads + threadIdx.x; unit < units;
       unit += copies.blocksEach * kCopyThreads) {
    long long rest = unit, source = loadOne(layout, 4), target = loadOne(layout, 5);
    for (long long axes = loadOne(layout, 6), axis = 7; axes > 0; --axes) {
      long long position = peel(rest, loadOne(layout, axis));
      long long segment = axis + 4;
      for (; position >= loadOne(layout, segment + 2); segment += 3)
        position -= loadOne(layout, segment + 2);
      source += (loadOne(layout, segment) + position) * loadOne(layout, axis + 1);
      target += (loadOne(layout, segment + 1) + position) * loadOne(layout, axis + 2);
      axis += 4 + 3 * loadOne(layout, axis + 3);
    }
    if (element == Element::F32)
      copyUnitOf<float>(unitBytes, from, to, source, target, combiner);
    else if (element == Element::F64)
      copyUnitOf<double>(unitBytes, from, to, source, target, combiner);
    else if (element == Element::BF16)
      copyUnitOf<BFloat16>(unitBytes, from, to, source, target, combiner);
    else if (element == Element::F16)
      copyUnitOf<Float16>(unitBytes, from, to, source, target, combiner);
    else
      copyUnit<unsigned char, 1>(from, to, source, target, 0);
  }
}
