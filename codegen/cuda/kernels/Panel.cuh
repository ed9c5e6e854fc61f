// One step of an operand of a product, on its way from global to shared memory. It waits in
// registers, so that its loads are in flight while the step before is multiplied.

#pragma once

#include "WarpTile.cuh"

/// The operand is `kExtent` across, which is its rows or columns. Its packs of `kWidth` run along
/// whichever axis is contiguous in memory, and lie wholly inside or outside of it.
template <typename S, long long kExtent, int kTileExtent, int kDepth, int kWidth, bool kAlongDepth>
class Panel {
  using T = typename S::T;
  using Index = typename S::Index;

public:
  /// `load(across, depth, v)` counts whichever of the two the packs run along in packs.
  template <typename Load> DEVICE void fetch(Index firstAcross, Index firstDepth, Load load) {
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      Place at = locate(turn);
      Index across = firstAcross + at.across;
      Index depth = firstDepth + at.depth;
#pragma unroll
      for (int i = 0; i < kWidth; ++i)
        values[turn][i] = 0;
      if (at.exists && (kExtent % kTileExtent == 0 || across < kExtent) &&
          (S::kDepth % kDepth == 0 || depth < S::kDepth))
        load(kAlongDepth ? across : quotient(across, Index(kWidth)),
             kAlongDepth ? quotient(depth, Index(kWidth)) : depth, values[turn]);
    }
  }

  DEVICE void deposit(T *shared) {
    constexpr int kLine = padLine(kTileExtent);
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      Place at = locate(turn);
      if (!at.exists)
        continue;
      T *to = shared + at.depth * kLine + at.across;
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        values[turn][i] = BlockTile<S>::prepare(values[turn][i]);
        if constexpr (kAlongDepth)
          to[i * kLine] = values[turn][i];
      }
      if constexpr (!kAlongDepth)
        writePack<kWidth>(to, values[turn]);
    }
  }

private:
  struct Place {
    int across, depth;
    bool exists;
  };

  static constexpr int kPacks = kTileExtent * kDepth / kWidth;
  static constexpr int kTurns = divideUp(kPacks, S::kThreads);

  /// Along the depth, neighbouring threads share one 32-byte sector: more of them would meet in a
  /// bank of shared memory.
  static DEVICE Place locate(int turn) {
    constexpr int kSector = 2 * kWidest<T>;
    int pack = turn * S::kThreads + int(threadIdx.x);
    bool exists = kPacks % S::kThreads == 0 || pack < kPacks;
    if constexpr (kAlongDepth) {
      constexpr int kSharing = kDepth % kSector == 0 ? kSector / kWidth : 1;
      int inSector = peel(pack, kSharing);
      int across = peel(pack, kTileExtent);
      return {across, (pack * kSharing + inSector) * kWidth, exists};
    } else {
      int across = peel(pack, kTileExtent / kWidth) * kWidth;
      return {across, pack, exists};
    }
  }

  T values[kTurns][kWidth];
};
