// A DISCO stencil whose results stay in one thread's registers: with a mix onto a few channels, as
// in depthwise and grouped layers, or with none. The fields of a thread share the table's loads,
// and the groups of a block share them in the nearest cache.

#pragma once

#include "Stencil.cuh"

template <typename S> struct NarrowWork {
  using Index = typename S::Index;

  /// Rings change slowest, so a band and its part of the table stay in the cache.
  DEVICE NarrowWork() {
    Index block = Index(blockIdx.x);
    Index laneTile = peel(block, divideUp(S::kLanes, S::kTileLanes));
    Index variant = peel(block, S::kVariants);
    int group = int(threadIdx.x);
    int inTile = peel(group, S::kThreads / S::kGroups);
    firstBatch =
        (peel(block, divideUp(S::kBatches, S::kThreadBatches * S::kGroups)) * S::kGroups + group) *
        S::kThreadBatches;
    at = Point<S>::locate(block, variant, laneTile, inTile);
  }

  DEVICE bool exists() const { return at.exists() && firstBatch < S::kBatches; }

  template <int kRows>
  DEVICE void store(const S &s, const typename S::T (*sums)[kRows][S::kPlanes]) const {
#pragma unroll
    for (int i = 0; i < S::kThreadBatches; ++i) {
#pragma unroll
      for (int row = 0; row < kRows; ++row)
        if (S::kBatches % S::kThreadBatches == 0 || firstBatch + i < S::kBatches)
          s.output(firstBatch + i, row, at.ring, at.variant, at.lane, sums[i][row]);
    }
  }

  Index firstBatch;
  Point<S> at;
};

template <typename S> DEVICE void discoNarrow(const S &s) {
  using T = typename S::T;
  using Index = typename S::Index;
  NarrowWork<S> work;
  if (!work.exists())
    return;
  T mixed[S::kThreadBatches][S::kRows][S::kPlanes] = {};
#pragma unroll 1
  for (Index first = 0; first < S::kChannels; first += S::kStepChannels) {
    Features<S, S::kThreadBatches, S::kStepChannels> features;
    features.add(s, work.at, work.firstBatch, first);
#pragma unroll
    for (int field = 0; field < S::kThreadBatches * S::kStepChannels; ++field) {
      int i = field / S::kStepChannels;
      Index channel = first + field % S::kStepChannels;
      if (work.firstBatch + i >= S::kBatches || channel >= S::kChannels)
        continue;
#pragma unroll
      for (int row = 0; row < S::kRows; ++row) {
#pragma unroll
        for (int k = 0; k < S::kFunctions; ++k) {
          T weight;
          s.weight(work.firstBatch + i, row, channel, k, &weight);
          addTerm<S>(mixed[i][row], /*term=*/-1, weight, features.sums[field][k]);
        }
      }
    }
  }
  work.store(s, mixed);
}

/// Stores the features themselves.
template <typename S> DEVICE void discoExpand(const S &s) {
  NarrowWork<S> work;
  if (!work.exists())
    return;
  Features<S, S::kThreadBatches, 1> features;
  features.add(s, work.at, work.firstBatch, 0);
  work.store(s, features.sums);
}

/// The input has a channel for each function, and they are summed.
template <typename S> DEVICE void discoSum(const S &s) {
  using T = typename S::T;
  using Index = typename S::Index;
  NarrowWork<S> work;
  if (!work.exists())
    return;
  T sums[S::kThreadBatches][1][S::kPlanes] = {};
  forEachTap(s, work.at, [&](Index ring, int variant, Index lane, const T *factors) {
#pragma unroll
    for (int i = 0; i < S::kThreadBatches; ++i) {
#pragma unroll
      for (int term = 0; term < S::kTerms; ++term) {
        T x[S::kPlanes];
        s.input(least(work.firstBatch + i, S::kBatches - 1), S::getFunction(term), ring, variant,
                lane, x);
        addTerm<S>(sums[i][0], term, factors[term], x);
      }
    }
  });
  work.store(s, sums);
}
