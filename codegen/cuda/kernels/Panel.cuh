// One step of an operand of a product, on its way from global to shared memory. An operand that
// already lies as shared memory holds it is copied there directly. Any other waits in registers. In
// both cases its loads are in flight while the block computes.

#pragma once

#include "WarpTile.cuh"

/// Picks the constants and the functions of one operand out of the spec. The functions count
/// whichever of `across` and `depth` the packs run along in packs.
template <typename S, bool kIsLhs> struct PanelSide {
  static constexpr long long kExtent = S::kColumns;
  static constexpr int kWidth = S::kRhsWidth, kCopiedBytes = S::kRhsCopiedBytes;
  static constexpr bool kAlongDepth = S::kRhsAlongDepth;
  template <typename... At> static DEVICE void load(const S &s, At... at) { s.rhs(at...); }
  template <typename Spec, typename... At> static DEVICE void copy(const Spec &s, At... at) {
    s.copyRhs(at...);
  }
};

template <typename S> struct PanelSide<S, true> {
  static constexpr long long kExtent = S::kRows;
  static constexpr int kWidth = S::kLhsWidth, kCopiedBytes = S::kLhsCopiedBytes;
  static constexpr bool kAlongDepth = S::kLhsAlongDepth;
  template <typename... At> static DEVICE void load(const S &s, At... at) { s.lhs(at...); }
  template <typename Spec, typename... At> static DEVICE void copy(const Spec &s, At... at) {
    s.copyLhs(at...);
  }
};

/// The operand is `kExtent` across, which is its rows or columns. Its packs of `kWidth` run along
/// whichever axis is contiguous in memory, and lie wholly inside or outside of it.
template <typename S, bool kIsLhs, int kDepth> class Panel {
  using T = typename S::T;
  using Index = typename S::Index;
  using Tile = BlockTile<S>;
  using Staged = typename Tile::Staged;

public:
  /// No thread may still read `shared`.
  DEVICE void fetch(const S &s, Index batch, Index firstAcross, Index firstDepth, Staged *shared) {
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      Place at = locate(turn);
      Index across = firstAcross + at.across;
      Index depth = firstDepth + at.depth;
      bool isInside = at.exists && (kExtent % kTileExtent == 0 || across < kExtent) &&
                      (S::kDepth % kDepth == 0 || depth < S::kDepth);
      across = kAlongDepth ? across : quotient(across, Index(kWidth));
      depth = kAlongDepth ? quotient(depth, Index(kWidth)) : depth;
      if constexpr (kIsCopied) {
        Staged zeros[kWidth] = {};
        if (isInside)
          Side::copy(s, batch, across, depth, shared + at.getOffset());
        else if (at.exists)
          writePack<kWidth>(shared + at.getOffset(), zeros);
      } else {
#pragma unroll
        for (int i = 0; i < kWidth; ++i)
          values[turn][i] = 0;
        if (isInside)
          Side::load(s, batch, across, depth, values[turn]);
      }
    }
  }

  DEVICE void deposit(Staged *shared) {
    if constexpr (kIsCopied)
      waitForCopies();
    // A copy is complete, unless it still has to be rounded.
    if constexpr (!kIsCopied || S::kPrecision == Precision::Tf32) {
#pragma unroll
      for (int turn = 0; turn < kTurns; ++turn)
        if (Place at = locate(turn); at.exists)
          depositPack(shared + at.getOffset(), values[turn]);
    }
  }

private:
  using Side = PanelSide<S, kIsLhs>;
  static constexpr long long kExtent = Side::kExtent;
  static constexpr int kTileExtent = kIsLhs ? S::kTileRows : S::kTileColumns;
  static constexpr int kLine = padLine(kTileExtent);
  static constexpr bool kAlongDepth = Side::kAlongDepth;
  static constexpr bool kIsCopied = Side::kCopiedBytes == sizeof(Staged);
  static constexpr int kWidth = kIsCopied ? kWidest<Staged> : Side::kWidth;
  static constexpr int kPacks = kTileExtent * kDepth / kWidth;
  static constexpr int kTurns = divideUp(kPacks, S::kThreads);

  struct Place {
    DEVICE int getOffset() const { return depth * kLine + across; }

    int across, depth;
    bool exists;
  };

  /// Along the depth, neighbouring threads share up to 16 elements of a row.
  static DEVICE Place locate(int turn) {
    int pack = turn * S::kThreads + int(threadIdx.x);
    bool exists = kPacks % S::kThreads == 0 || pack < kPacks;
    if constexpr (kAlongDepth) {
      constexpr int kSharing = (kDepth % 16 == 0 ? 16 : kDepth % 8 == 0 ? 8 : kWidth) / kWidth;
      int inRow = peel(pack, kSharing);
      int across = peel(pack, kTileExtent);
      return {across, (pack * kSharing + inRow) * kWidth, exists};
    } else {
      int across = peel(pack, kTileExtent / kWidth) * kWidth;
      return {across, pack, exists};
    }
  }

  static DEVICE void depositPack(Staged *to, T *pack) {
    if constexpr (kIsCopied)
      readPack<kWidth>(pack, to);
    Staged staged[kWidth];
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      staged[i] = Tile::prepare(pack[i]);
      if constexpr (kAlongDepth)
        to[i * kLine] = staged[i];
    }
    if constexpr (!kAlongDepth)
      writePack<kWidth>(to, staged);
  }

  T values[kTurns][kWidth];
};
