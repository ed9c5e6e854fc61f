// The sum over all points of a field times the K features of a stencil, as in the gradient of a
// DISCO layer's weights; or of the features times themselves. The points are the depth of a
// product, and in each step the block makes the features of a few of them in shared memory.

#pragma once

#include "Stencil.cuh"
#include "WarpTile.cuh"

/// Fills a step of `kLine` with the features of `kStepChannels` channels.
template <int kLine, typename S>
DEVICE void depositFeatures(const S &s, typename BlockTile<S>::Staged *step, Point<S> first,
                            typename S::Index field, typename S::Index firstChannel) {
#pragma unroll 1
  for (int item = int(threadIdx.x); item < S::kTileLanes * S::kStepChannels / S::kThreadChannels;
       item += S::kThreads) {
    int point = item % S::kTileLanes;
    int channel = item / S::kTileLanes * S::kThreadChannels;
    Features<S, 1, S::kThreadChannels> features;
    if (Point<S> at{first.ring, first.variant, first.lane + point}; at.exists())
      features.add(s, at, field, firstChannel + channel);
#pragma unroll
    for (int line = 0; line < S::kThreadChannels * S::kFunctions; ++line) {
#pragma unroll
      for (int plane = 0; plane < S::kPlanes; ++plane)
        step[(plane * S::kTileLanes + point) * kLine + channel * S::kFunctions + line] =
            BlockTile<S>::prepare(features.sums[line / S::kFunctions][line % S::kFunctions][plane]);
    }
  }
}

template <int kLine, typename S>
DEVICE void depositRows(const S &s, typename BlockTile<S>::Staged *step, Point<S> first,
                        typename S::Index field, typename S::Index firstRow) {
#pragma unroll 4
  for (int item = int(threadIdx.x); item < S::kTileLanes * S::kTileRows; item += S::kThreads) {
    int point = item % S::kTileLanes;
    int row = item / S::kTileLanes;
    typename S::T values[S::kPlanes] = {};
    if (first.lane + point < S::kLanes && firstRow + row < S::kRows)
      s.lhs(field, firstRow + row, first.ring, first.variant, first.lane + point, values);
#pragma unroll
    for (int plane = 0; plane < S::kPlanes; ++plane)
      step[(plane * S::kTileLanes + point) * kLine + row] = BlockTile<S>::prepare(values[plane]);
  }
}

template <typename S> DEVICE void discoOuter(const S &s) {
  using T = typename S::T;
  using Index = typename S::Index;
  using Tile = BlockTile<S>;
  constexpr int kStep = S::kTileLanes * S::kPlanes;
  constexpr int kColumnStep = S::kStepChannels * S::kFunctions;
  constexpr int kRowStep = S::kIsSymmetric ? kColumnStep : S::kTileRows;
  constexpr long long kLaneTiles = divideUp(S::kLanes, S::kTileLanes);
  constexpr long long kSteps = S::kSamples * S::kRings * S::kVariants * kLaneTiles;
  constexpr int kStaged = kStep * (Tile::kLhsLine + Tile::kRhsLine);
  __shared__ __align__(16) union {
    typename Tile::Staged steps[kStaged];
    typename Tile::Drained drained;
  } shared;
  auto *lhsStep = shared.steps;
  auto *rhsStep = shared.steps + kStep * Tile::kLhsLine;

  Index part = Index(blockIdx.x);
  Index rowTile = peel(part, divideUp(S::kRows, kRowStep));
  Index columnTile = peel(part, divideUp(S::kChannels, S::kStepChannels));
  Index batch = peel(part, S::kBatches / S::kSamples);
  if (S::kIsSymmetric && columnTile > rowTile)
    return;
  bool isDiagonal = S::kIsSymmetric && columnTile == rowTile;
  for (int i = int(threadIdx.x); i < kStaged; i += S::kThreads)
    shared.steps[i] = Tile::prepare(0);

  Tile tile;
  Index end = Index((part + 1) * kSteps / S::kParts);
#pragma unroll 1
  for (Index step = Index(part * kSteps / S::kParts); step < end; ++step) {
    Index sample = step;
    Point<S> first;
    first.lane = peel(sample, kLaneTiles) * S::kTileLanes;
    first.variant = peel(sample, S::kVariants);
    first.ring = peel(sample, S::kRings);
    Index field = batch * S::kSamples + sample;
    __syncthreads();
    if constexpr (!S::kIsSymmetric)
      depositRows<Tile::kLhsLine>(s, lhsStep, first, field, rowTile * S::kTileRows);
    else if (!isDiagonal)
      depositFeatures<Tile::kLhsLine>(s, lhsStep, first, field, rowTile * S::kStepChannels);
    depositFeatures<Tile::kRhsLine>(s, rhsStep, first, field, columnTile * S::kStepChannels);
    __syncthreads();
    tile.template multiply<kStep>(isDiagonal ? rhsStep : lhsStep, rhsStep);
  }

  auto store = [&](int inTileRow, int inTileColumn, const T *sum, bool isMirrored) {
    Index row = rowTile * kRowStep + inTileRow;
    Index column = columnTile * kColumnStep + inTileColumn;
    if (inTileRow < kRowStep && inTileColumn < kColumnStep && row < S::kRows &&
        column < S::kChannels * S::kFunctions)
      s.output(part, batch, isMirrored ? column : row, isMirrored ? row : column, sum);
  };
  tile.template drain<1>(
      shared.drained, [&](int row, int column, const T *sum) { store(row, column, sum, false); },
      S::kIsSymmetric && !isDiagonal,
      [&](int row, int column, const T *sum) { store(row, column, sum, true); });
}
