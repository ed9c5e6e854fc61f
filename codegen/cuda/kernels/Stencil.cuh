// The sums of a DISCO stencil at one point, for a few fields at once. Each output gathers its
// inputs, also in the transposed layer, so there are no atomics.
//
// A point is a ring, a variant and a lane. In the Fourier algorithm those are an alias and an
// order, and a value has two planes; in the direct one, a phase and a column of it.

#pragma once

#include "Basics.cuh"

template <typename S> struct Point {
  using Index = typename S::Index;

  /// A block takes `kTileRings` rings, whose bands mostly coincide, by `kTileLanes` lanes.
  static DEVICE Point locate(Index ringTile, Index variant, Index laneTile, int inTile) {
    return {ringTile * S::kTileRings + inTile / S::kTileLanes, variant,
            laneTile * S::kTileLanes + inTile % S::kTileLanes};
  }
  DEVICE bool exists() const { return ring < S::kRings && lane < S::kLanes; }

  Index ring, variant, lane;
};

/// Calls `use(ring, alias, column, factors)` for each input of a point, with a factor for each
/// term. The layouts are those of runtime/tables/FourierStencil.h and DirectStencil.h.
template <typename S, typename Use> DEVICE void forEachTap(const S &s, Point<S> at, Use use) {
  using T = typename S::T;
  using Index = typename S::Index;
  constexpr int kPadded = roundUp(S::kTerms, kWidest<T>);
  T factors[kPadded];
  if constexpr (S::kPlanes == 2) {
    constexpr int kPerAlias = kPadded * S::kTileLanes;
    constexpr int kPerRing = S::kInputVariants * S::kVariants * kPerAlias;
    auto band = s.starts.template load<2>(2 * at.ring);
    long long before = band.at[0];
    int rings = int(loadOne(s.starts, 2 * at.ring + 2) - before);
    Index strip = quotient(at.lane, Index(S::kTileLanes));
    long long offset = (before * divideUp(S::kLanes, S::kTileLanes) + strip * rings) * kPerRing +
                       at.variant * kPerAlias + modulo(at.lane, S::kTileLanes) * kWidest<T>;
#pragma unroll 1
    for (int i = 0; i < rings; ++i, offset += kPerRing) {
#pragma unroll(S::kInputVariants <= 2 ? 2 : 1)
      for (int alias = 0; alias < S::kInputVariants; ++alias) {
#pragma unroll
        for (int term = 0; term < kPadded; term += kWidest<T>)
          loadWide<kWidest<T>>(factors + term, s.factors,
                               offset + alias * kPerAlias + term * S::kTileLanes);
        use(Index(band.at[1]) + i, alias, at.lane, factors);
      }
    }
  } else {
    Index list = at.ring * S::kVariants + at.variant;
    long long end = loadOne(s.starts, list + 1);
#pragma unroll 1
    for (long long tap = loadOne(s.starts, list); tap < end; ++tap) {
      loadWide<kPadded>(factors, s.factors, tap * kPadded);
      Index column = at.lane + loadOne(s.taps, 3 * tap + 2);
      column -= column < S::kLanes ? 0 : S::kLanes;
      int phase = S::kInputVariants > 1 ? loadOne(s.taps, 3 * tap + 1) : 0;
      use(Index(loadOne(s.taps, 3 * tap)), phase, column, factors);
    }
  }
}

/// The terms after the real ones are times i.
template <typename S, typename T> DEVICE void addTerm(T *sum, int term, T factor, const T *x) {
  if (term < S::kRealTerms) {
#pragma unroll
    for (int plane = 0; plane < S::kPlanes; ++plane)
      sum[plane] = multiplyAdd(factor, x[plane], sum[plane]);
  } else if constexpr (S::kPlanes == 2) {
    sum[0] = multiplyAdd(-factor, x[1], sum[0]);
    sum[1] = multiplyAdd(factor, x[0], sum[1]);
  }
}

/// The K features of `kBatches` by `kChannels` fields. Those past the last are zero.
template <typename S, int kBatches, int kChannels> struct Features {
  using T = typename S::T;
  using Index = typename S::Index;

  DEVICE void add(const S &s, Point<S> at, Index firstBatch, Index firstChannel) {
    forEachTap(s, at, [&](Index ring, int variant, Index lane, const T *factors) {
#pragma unroll
      for (int field = 0; field < kBatches * kChannels; ++field) {
        Index batch = firstBatch + field / kChannels;
        Index channel = firstChannel + field % kChannels;
        T x[S::kPlanes] = {};
        if ((S::kBatches % kBatches == 0 || batch < S::kBatches) &&
            (S::kChannels % S::kStepChannels == 0 || channel < S::kChannels))
          s.input(batch, channel, ring, variant, lane, x);
#pragma unroll
        for (int term = 0; term < S::kTerms; ++term)
          addTerm<S>(sums[field][S::getFunction(term)], term, factors[term], x);
      }
    });
  }

  T sums[kBatches * kChannels][S::kFunctions][S::kPlanes] = {};
};
