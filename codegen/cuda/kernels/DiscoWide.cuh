// A DISCO stencil and a mix onto many channels. It is a product whose right operand is never
// stored: in each step the block makes the K features of a few channels in shared memory.

#pragma once

#include "Panel.cuh"
#include "Stencil.cuh"

template <typename S> DEVICE void discoWide(const S &s) {
  using T = typename S::T;
  using Index = typename S::Index;
  using Tile = BlockTile<S>;
  constexpr int kStep = S::kStepChannels * S::kFunctions;
  constexpr int kPaddedStep = S::kPrecision == Precision::Full ? kStep : roundUp(kStep, 8);
  constexpr int kPoints = S::kTileColumns / S::kPlanes;
  __shared__ __align__(16) T weightStep[kPaddedStep * Tile::kLhsLine];
  __shared__ __align__(16) T featureStep[kPaddedStep * Tile::kRhsLine];

  Index ringTile = Index(blockIdx.x);
  Index firstRow = peel(ringTile, divideUp(S::kRows, S::kTileRows)) * S::kTileRows;
  Index laneTile = peel(ringTile, divideUp(S::kLanes, S::kTileLanes));
  Index variant = peel(ringTile, S::kVariants);
  Index batch = peel(ringTile, S::kBatches);
  int thread = int(threadIdx.x);
  for (int i = kStep * Tile::kLhsLine + thread; i < kPaddedStep * Tile::kLhsLine; i += S::kThreads)
    weightStep[i] = 0;
  for (int i = kStep * Tile::kRhsLine + thread; i < kPaddedStep * Tile::kRhsLine; i += S::kThreads)
    featureStep[i] = 0;

  Tile tile;
#pragma unroll 1
  for (Index first = 0; first < S::kChannels; first += S::kStepChannels) {
    Panel<S, S::kRows, S::kTileRows, kStep, S::kLhsWidth, S::kLhsAlongDepth> weights;
    weights.fetch(firstRow, first * S::kFunctions,
                  [&](Index row, Index k, T *v) { s.lhs(batch, row, k, v); });
    __syncthreads();
    weights.deposit(weightStep);
#pragma unroll 1
    for (int item = thread; item < kPoints * S::kStepChannels / S::kThreadChannels;
         item += S::kThreads) {
      int point = item % kPoints;
      int channel = item / kPoints * S::kThreadChannels;
      Features<S, 1, S::kThreadChannels> features;
      if (auto at = Point<S>::locate(ringTile, variant, laneTile, point); at.exists())
        features.add(s, at, batch, first + channel);
#pragma unroll
      for (int line = 0; line < S::kThreadChannels * S::kFunctions; ++line) {
        T *planes = features.sums[line / S::kFunctions][line % S::kFunctions];
#pragma unroll
        for (int plane = 0; plane < S::kPlanes; ++plane)
          planes[plane] = Tile::prepare(planes[plane]);
        writePack<S::kPlanes>(featureStep + (channel * S::kFunctions + line) * Tile::kRhsLine +
                                  point * S::kPlanes,
                              planes);
      }
    }
    __syncthreads();
    tile.template multiply<kPaddedStep>(weightStep, featureStep);
  }

  firstRow += Tile::getFirstRow();
  tile.visit([&](int row, int column, const T *run) {
#pragma unroll
    for (int i = 0; i < Tile::kRun; i += S::kPlanes) {
      auto at = Point<S>::locate(ringTile, variant, laneTile,
                                 (Tile::getFirstColumn() + column + i) / S::kPlanes);
      if (firstRow + row < S::kRows && at.exists())
        s.output(batch, firstRow + row, at.ring, variant, at.lane, run + i);
    }
  });
}
