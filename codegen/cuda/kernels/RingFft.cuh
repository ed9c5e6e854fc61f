// ChirpTable.h has the method. A block takes one pair of rings of one field, and convolves it in
// shared memory. So a whole transform is one launch, which reads and writes each tensor once.

#pragma once

#include "Butterfly.cuh"

template <typename S> struct RingTransform {
  using T = typename S::T;
  using Index = typename S::Index;
  using Number = Complex<T>;
  static constexpr int kZero = S::kHasPartners ? S::kOrders - 1 : 0;

  /// Its index in the spectrum, where it starts in the signal, and the columns that are there.
  struct Ring {
    DEVICE bool holds(int column) const { return column >= begin && column < end; }
    int index, start, begin, end;
  };

  DEVICE Number &at(int position) const {
    return static_cast<Number *>(getSharedMemory())[position + position / S::kBankedNumbers];
  }

  DEVICE Number loadFactor(long long offset, int position) const {
    Pack<T, 2> parts = s.factors.template load<2>(offset + 2 * position);
    return {parts.at[0], parts.at[1]};
  }

  /// Multiplies by the chirp, the filter or the phases, or in the adjoint by their conjugates.
  DEVICE Number scale(Number z, int position) const {
    Number factor = loadFactor(chirp, position);
    return z * (S::kAdjoint ? factor.conjugate() : factor);
  }

  /// A pass over runs of `kSpan` points, with the roots of `kBlocks` blocks. Between the filter and
  /// the end, the points are conjugated, which makes the same butterflies invert the transform.
  template <int kSpan, int kRadix, int kBlocks, bool kGoesBack> DEVICE void runPass() const {
    constexpr int kCount = kSpan / kRadix;
    constexpr int kRoots = S::kBlock * kBlocks * (kBlocks - 1);
    for (int i = int(threadIdx.x); i < length / kRadix; i += S::kThreads) {
      int first = i / kCount * kSpan + i % kCount;
      Number x[kRadix];
      auto twiddle = [&] {
#pragma unroll
        for (int k = 1; k < kRadix; ++k)
          x[k] = x[k] *
                 loadFactor(kRoots, kBlocks * S::kBlock - kSpan + (k - 1) * kCount + i % kCount);
      };
#pragma unroll
      for (int k = 0; k < kRadix; ++k)
        x[k] = at(first + k * kCount);
      if constexpr (kGoesBack)
        twiddle();
      butterfly(x);
      if constexpr (kCount == 1) {
#pragma unroll
        for (int k = 0; k < kRadix; ++k)
          x[k] = scale(x[k], points + k * (length / kRadix) + i).conjugate();
        butterfly(x);
      } else if constexpr (!kGoesBack) {
        twiddle();
      }
#pragma unroll
      for (int k = 0; k < kRadix; ++k)
        at(first + k * kCount) = x[k];
    }
    __syncthreads();
  }

  template <int kSpan> DEVICE void convolveRuns() const {
    constexpr int kRadix = kSpan % 3 == 0 ? 6 : least(kSpan, 8);
    runPass<kSpan, kRadix, 1, false>();
    if constexpr (kSpan > kRadix) {
      convolveRuns<kSpan / kRadix>();
      runPass<kSpan, kRadix, 1, true>();
    }
  }

  template <bool kGoesBack, int kBlocks = S::kMostBlocks> DEVICE void runOuterPass() const {
    if constexpr (kBlocks > 1) {
      if (length == kBlocks * S::kBlock)
        runPass<kBlocks * S::kBlock, kBlocks, kBlocks, kGoesBack>();
      else
        runOuterPass<kGoesBack, kBlocks - 1>();
    }
  }

  DEVICE Number readPoint(int column) const {
    if (!north.holds(column))
      return {};
    Number z{};
    s.input(field, north.start + column, &z.re);
    if constexpr (S::kHasPartners)
      s.input(field, south.start + column, &z.im);
    return scale(z, column);
  }

  DEVICE void writePoint(int column) const {
    Number z = scale(at(column).conjugate(), column);
    if (north.holds(column))
      s.output(field, north.start + column, &z.re);
    if (south.index != north.index && south.holds(column))
      s.output(field, south.start + column, &z.im);
  }

  DEVICE void readOrder(int order) const {
    T upper[2], lower[2] = {};
    s.input(field, north.index, order, upper);
    if constexpr (S::kHasPartners)
      s.input(field, south.index, order, lower);
    auto put = [&](int position, Number z) { at(position) = scale(z, points + length + position); };
    if (order == 0)
      return put(kZero, {upper[0] * (S::kHasPartners ? 2 : 1), 2 * lower[0]});
    put(kZero + order, {upper[0] - lower[1], upper[1] + lower[0]});
    if constexpr (S::kHasPartners)
      put(kZero - order, {upper[0] + lower[1], lower[0] - upper[1]});
  }

  DEVICE void writeOrder(int order) const {
    auto take = [&](int position) {
      return scale(at(position).conjugate(), points + length + position);
    };
    Number up = take(kZero + order);
    Number down = S::kHasPartners ? take(kZero - order) : Number{};
    T upper[] = {up.re + down.re, up.im - down.im};
    T lower[] = {up.im + down.im, down.re - up.re};
    s.output(field, north.index, order, upper);
    if (south.index != north.index)
      s.output(field, south.index, order, lower);
  }

  const S &s;
  Index field;
  Ring north, south;
  /// Of the convolution and of the chirp, and where the factors of the pair start.
  int length, points;
  long long chirp;
};

template <typename S> DEVICE void ringFft(const S &s) {
  using Transform = RingTransform<S>;
  auto pair = typename S::Index(blockIdx.x);
  auto field = peel(pair, S::kFields);
  auto loadRing = [&](int side) {
    Pack<int, 4> numbers = s.rings.template load<4>(8 * pair + 4 * side);
    return typename Transform::Ring{numbers.at[0], numbers.at[1], numbers.at[2], numbers.at[3]};
  };
  Transform transform{s,
                      field,
                      loadRing(0),
                      loadRing(1),
                      int(loadOne(s.groups, 3 * pair)) * S::kBlock,
                      int(loadOne(s.groups, 3 * pair + 1)),
                      loadOne(s.groups, 3 * pair + 2)};
  int thread = int(threadIdx.x);
  if constexpr (S::kAdjoint) {
    for (int order = thread; order < S::kOrders; order += S::kThreads)
      transform.readOrder(order);
    for (int i = Transform::kZero + S::kOrders + thread; i < transform.length; i += S::kThreads)
      transform.at(i) = {};
  } else {
    for (int column = thread; column < transform.length; column += S::kThreads)
      transform.at(column) = transform.readPoint(column);
  }
  __syncthreads();
  transform.template runOuterPass<false>();
  transform.template convolveRuns<S::kBlock>();
  transform.template runOuterPass<true>();
  if constexpr (S::kAdjoint) {
    for (int column = thread; column < least(transform.points, transform.length);
         column += S::kThreads)
      transform.writePoint(column);
  } else {
    for (int order = thread; order < S::kOrders; order += S::kThreads)
      transform.writeOrder(order);
  }
}
