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
  using Staged = typename Tile::Staged;
  union Shared {
    Staged steps[kPaddedStep * (Tile::kLhsLine + Tile::kRhsLine)];
    typename Tile::Drained drained;
  };
  static_assert(sizeof(Shared) <= S::kSharedBytes);
  auto &shared = *static_cast<Shared *>(getSharedMemory());
  Staged *weightStep = shared.steps;
  Staged *featureStep = shared.steps + kPaddedStep * Tile::kLhsLine;

  Index ringTile = Index(blockIdx.x);
  Index firstRow = peel(ringTile, divideUp(S::kRows, S::kTileRows)) * S::kTileRows;
  Index laneTile = peel(ringTile, divideUp(S::kLanes, S::kTileLanes));
  Index variant = peel(ringTile, S::kVariants);
  Index batch = peel(ringTile, S::kBatches);
  int thread = int(threadIdx.x);
  for (int i = kStep * Tile::kLhsLine + thread; i < kPaddedStep * Tile::kLhsLine; i += S::kThreads)
    weightStep[i] = Tile::prepare(0);
  for (int i = kStep * Tile::kRhsLine + thread; i < kPaddedStep * Tile::kRhsLine; i += S::kThreads)
    featureStep[i] = Tile::prepare(0);

  Tile tile;
#pragma unroll 1
  for (Index first = 0; first < S::kChannels; first += S::kStepChannels) {
    Panel<S, true, kStep> weights;
    __syncthreads();
    weights.fetch(s, batch, firstRow, first * S::kFunctions, weightStep);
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
        Staged planes[S::kPlanes];
#pragma unroll
        for (int plane = 0; plane < S::kPlanes; ++plane)
          planes[plane] =
              Tile::prepare(features.sums[line / S::kFunctions][line % S::kFunctions][plane]);
        writePack<S::kPlanes>(featureStep + (channel * S::kFunctions + line) * Tile::kRhsLine +
                                  point * S::kPlanes,
                              planes);
      }
    }
    weights.deposit(weightStep);
    __syncthreads();
    tile.template multiply<kPaddedStep>(weightStep, featureStep);
  }

  auto store = [&](int row, int column, const T *planes) {
    auto at = Point<S>::locate(ringTile, variant, laneTile, column / S::kPlanes);
    if (firstRow + row < S::kRows && at.exists())
      s.output(batch, firstRow + row, at.ring, variant, at.lane, planes);
  };
  tile.template drain<S::kPlanes>(shared.drained, store, /*isMirrored=*/false, store);
}
