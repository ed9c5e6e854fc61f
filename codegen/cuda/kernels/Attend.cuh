// A warp takes 16 neighbouring centres of one ring, and goes through their partners in tiles of 32
// neighbours. The dots of a tile are products of two tiles in shared memory. For the weights, each
// lane then takes one centre and half of the partners. A second product adds the weighted partners
// to the totals, which stay in registers. Warps share nothing, and the rings with the most pairs
// come first.

#pragma once

#include "WarpTile.cuh"

constexpr int kCentres = 16;
constexpr int kPartners = 32;
/// The channels of a dot that are multiplied at a time.
constexpr int kDepth = 16;
/// The pairs of a tile that one lane weighs.
constexpr int kOwnPairs = kCentres * kPartners / kWarp;

DEVICE float exponential(float x) { return expf(x); }
DEVICE double exponential(double x) { return exp(x); }
DEVICE float logarithm(float x) { return logf(x); }
DEVICE double logarithm(double x) { return log(x); }

template <typename S> class Attention {
  using T = typename S::T;
  using Index = typename S::Index;
  using Scores = WarpTile<T, S::kPrecision, kCentres, kPartners>;
  using Totals = WarpTile<T, S::kPrecision, kCentres, S::kPieceWidth>;
  using Staged = typename Scores::Staged;

  static constexpr int kCentreLine = padLine(kCentres);
  static constexpr int kPartnerLine = padLine(kPartners);
  static constexpr int kPieceLine = padLine(S::kPieceWidth);
  static constexpr int kStrips = divideUp(S::kColumns, kCentres);

  /// The arrays have room for `T`, and also hold `Staged`.
  struct WarpMemory {
    T centres[S::kCentreLines * kCentreLine];
    /// This is `[partner][centre]`: first each dot, and then the weights of each sum.
    T pairs[kPartners * kCentreLine];
    /// This is `[channel][partner]` for a dot, and `[partner][channel]` for a sum.
    T partners[kPartners * kPieceLine];
    /// This has a number for each partner or centre.
    T row[2 * kPartners];
    /// For each centre, the begin and the end of its partners in the tile.
    T arcs[2 * kPartners];
  };
  static_assert(sizeof(WarpMemory) * S::kThreads / kWarp == S::kSharedBytes);

public:
  static constexpr Index kWarps = Index(S::kFields) * S::kGroups * S::kRings * kStrips;

  DEVICE Attention(const S &s, Index warp)
      : s(s), memory(static_cast<WarpMemory *>(getSharedMemory())[threadIdx.x / kWarp]) {
    strip = int(peel(warp, kStrips)) * kCentres;
    group = int(peel(warp, S::kGroups));
    field = peel(warp, S::kFields);
    entry = s.rings.template load<4>(4 * warp);
  }

  DEVICE void run() {
    if constexpr (S::kKeepsCentres)
      keepCentres();
    for (int partnerRing = entry.at[1]; partnerRing < entry.at[2]; ++partnerRing) {
      int half = S::kWhole;
      if constexpr (!S::kIsComplete)
        half = loadOne(s.halfWidths, entry.at[3] + partnerRing);
      if (half < 0 && half != S::kWhole)
        continue;
      Arc own = findArc(getColumn(), half);
      int end = findArc(least(strip + kCentres, S::kColumns) - 1, half).end;
      T logWeight = loadOne(s.logWeights, S::kIsExchanged ? getRing() : partnerRing);
      for (int first = findArc(strip, half).begin; first < end; first += kPartners)
        addTile({partnerRing, first, end - first, {own.begin - first, own.end - first}}, logWeight);
    }
    finish();
  }

private:
  struct Arc {
    int begin, end;
  };

  /// `own` are the partners of this lane's centre, counted from `first`.
  struct Tile {
    int ring, first, count;
    Arc own;
  };

  DEVICE int getRing() const { return entry.at[0]; }
  static DEVICE int getCentre() { return getLane() % kCentres; }
  /// A lane past the end of the ring repeats the last centre, and writes nothing.
  DEVICE int getColumn() const { return least(strip + getCentre(), S::kColumns - 1); }
  static DEVICE int getPartner(int pair) { return 2 * pair + getLane() / kCentres; }
  static DEVICE Staged *asStaged(T *array) { return reinterpret_cast<Staged *>(array); }

  /// The columns are meant modulo the ring, and have one turn added so that none is negative.
  static DEVICE Arc findArc(int column, int half) {
    if (half == S::kWhole)
      return {0, S::kPartnerColumns};
    int middle = (S::kFirstColumn + column) * S::kCentreStep + S::kPartnerColumns * S::kPartnerStep;
    return {quotient(middle - half + S::kPartnerStep - 1, S::kPartnerStep),
            quotient(middle + half, S::kPartnerStep) + 1};
  }

  /// Reads this lane's partner, or 0 past the tile's partners or the operand's channels.
  template <int kOperand> DEVICE T readPartner(const Tile &tile, int channel, int channels) const {
    if (getLane() >= tile.count || channel >= channels)
      return 0;
    return s.template read<kOperand>(field, channel, tile.ring,
                                     modulo(tile.first + getLane(), S::kPartnerColumns));
  }

  template <int kDot> DEVICE void stageCentres(int firstChannel, Staged *to) const {
    constexpr int kOperand = S::kDotCentre[kDot];
    constexpr int kChannels = S::kDotChannels[kDot];
#pragma unroll
    for (int i = 0; i < kDepth / 2; ++i) {
      int line = 2 * i + getLane() / kCentres;
      int channel = firstChannel + line;
      to[line * kCentreLine + getCentre()] = Scores::prepare(
          channel < kChannels ? s.template read<kOperand>(field, channel, getRing(), getColumn())
                              : 0);
    }
  }

  // The templates whose parameter starts at 0 go on to the next dot or sum by themselves.

  template <int kDot = 0> DEVICE void keepCentres() const {
    constexpr int kFirst = S::kDotFirstLine[kDot];
    constexpr int kEnd = S::kDotFirstLine[kDot + 1];
    if constexpr (kEnd > kFirst)
      for (int line = kFirst; line < kEnd; line += kDepth)
        stageCentres<kDot>(line - kFirst, asStaged(memory.centres) + line * kCentreLine);
    if constexpr (kDot + 1 < S::kDots)
      keepCentres<kDot + 1>();
  }

  template <int kDot> DEVICE void multiply(const Tile &tile) const {
    constexpr int kOperand = S::kDotPartner[kDot];
    constexpr int kChannels = S::kDotChannels[kDot];
    constexpr int kFirstLine = S::kDotFirstLine[kDot];
    Scores scores;
#pragma unroll 1
    for (int first = 0; first < kChannels; first += kDepth) {
      Staged *centres =
          asStaged(memory.centres) + (S::kKeepsCentres ? (kFirstLine + first) * kCentreLine : 0);
      __syncwarp();
      if constexpr (!S::kKeepsCentres)
        stageCentres<kDot>(first, centres);
#pragma unroll
      for (int i = 0; i < kDepth; ++i)
        asStaged(memory.partners)[i * kPartnerLine + getLane()] =
            Scores::prepare(readPartner<kOperand>(tile, first + i, kChannels));
      __syncwarp();
      scores.template add<kDepth, kCentreLine, kPartnerLine>(centres, asStaged(memory.partners));
    }
    scores.visit([&](int centre, int partner, const T *run) {
#pragma unroll
      for (int i = 0; i < Scores::kRun; ++i)
        memory.pairs[(partner + i) * kCentreLine + centre] = run[i];
    });
  }

  template <int kDot = 0>
  DEVICE void formDots(const Tile &tile, T (&dots)[kOwnPairs][S::kDots]) const {
    constexpr int kCentre = S::kDotCentre[kDot];
    constexpr int kPartner = S::kDotPartner[kDot];
    T ofCentre = 0;
    if constexpr (kCentre >= 0 && kPartner >= 0) {
      multiply<kDot>(tile);
    } else if constexpr (kPartner >= 0) {
      __syncwarp();
      memory.row[getLane()] = readPartner<kPartner>(tile, 0, 1);
    } else if constexpr (kCentre >= 0) {
      ofCentre = s.template read<kCentre>(field, 0, getRing(), getColumn());
    }
    if constexpr (kPartner >= 0)
      __syncwarp();
#pragma unroll
    for (int pair = 0; pair < kOwnPairs; ++pair) {
      int partner = getPartner(pair);
      T &dot = dots[pair][kDot];
      if constexpr (kPartner >= 0)
        dot =
            kCentre >= 0 ? memory.pairs[partner * kCentreLine + getCentre()] : memory.row[partner];
      else if constexpr (kCentre >= 0)
        dot = ofCentre;
      else
        dot = s.template read<S::kMask>(
            field, tile.ring * S::kPartnerColumns + tile.first + least(partner, tile.count - 1),
            getRing(), getColumn());
    }
    if constexpr (kDot + 1 < S::kDots)
      formDots<kDot + 1>(tile, dots);
  }

  static DEVICE bool isInside(const Tile &tile, int pair) {
    return getPartner(pair) >= tile.own.begin && getPartner(pair) < tile.own.end;
  }

  /// Multiplies the totals of each centre by the factor that its lanes give.
  DEVICE void rescale(T factor) {
    __syncwarp();
    memory.row[getLane()] = factor;
    __syncwarp();
#pragma unroll
    for (Totals &piece : totals)
      piece.change([&](int centre, int, T &total) { total *= memory.row[centre]; });
  }

  /// Raises the largest exponent to cover `exponents`. A NaN does not become the largest.
  DEVICE void raiseLargest(const Tile &tile, const T *exponents) {
    T before = largest;
#pragma unroll
    for (int pair = 0; pair < kOwnPairs; ++pair)
      largest = isInside(tile, pair) && exponents[pair] > largest ? exponents[pair] : largest;
    T other = __shfl_xor_sync(kAllLanes, largest, kCentres);
    largest = other > largest ? other : largest;
    if (__any_sync(kAllLanes, largest != before)) {
      T factor = exponential(before - largest);
      weightSum *= factor;
      rescale(factor);
    }
  }

  DEVICE void addTile(const Tile &tile, T logWeight) {
    T dots[kOwnPairs][S::kDots];
    formDots(tile, dots);
    T weights[kOwnPairs];
#pragma unroll
    for (int pair = 0; pair < kOwnPairs; ++pair)
      weights[pair] = multiplyAdd(dots[pair][0], S::getScale(), logWeight);
    if constexpr (S::kNormalises)
      raiseLargest(tile, weights);
    T added = 0;
#pragma unroll
    for (int pair = 0; pair < kOwnPairs; ++pair) {
      weights[pair] =
          exponential(weights[pair] - (S::kNormalises ? largest : dots[pair][1 % S::kDots]));
      added += isInside(tile, pair) ? weights[pair] : 0;
    }
    weightSum += added;
    addSums(tile, dots, weights);
  }

  template <int kSum = 0>
  DEVICE void addSums(const Tile &tile, const T (&dots)[kOwnPairs][S::kDots], const T *weights) {
    bool hasWeights = false;
    visitPieces<kSum>([&](Totals &piece, int firstChannel) {
      __syncwarp();
#pragma unroll
      for (int pair = 0; pair < kOwnPairs; ++pair)
        if (!hasWeights)
          asStaged(memory.pairs)[getPartner(pair) * kCentreLine + getCentre()] = Totals::prepare(
              isInside(tile, pair) ? weights[pair] * S::template evaluate<kSum>(dots[pair]) : 0);
      hasWeights = true;
      addPiece<kSum>(tile, piece, firstChannel);
    });
    if constexpr (kSum + 1 < S::kSums)
      addSums<kSum + 1>(tile, dots, weights);
  }

  /// Visits the pieces of a sum that this warp holds.
  template <int kSum, typename Visit> DEVICE void visitPieces(Visit visit) {
    constexpr int kFirst = S::kSumFirstPiece[kSum];
    constexpr int kEnd = S::kSumFirstPiece[kSum + 1];
#pragma unroll
    for (int i = 0; i < S::kHeldPieces; ++i)
      if (int piece = group * S::kHeldPieces + i; piece >= kFirst && piece < kEnd)
        visit(totals[i], (piece - kFirst) * S::kPieceWidth);
  }

  template <int kSum>
  DEVICE void addPiece(const Tile &tile, Totals &piece, int firstChannel) const {
    constexpr int kOperand = S::kSumPartner[kSum];
    constexpr int kChannels = S::kSumFirstChannel[kSum + 1] - S::kSumFirstChannel[kSum];
    constexpr int kPack = kWidest<Staged>;
    Staged *weights = asStaged(memory.pairs);
    Staged *values = asStaged(memory.partners);
    // This stays 0 if all values are finite.
    T poison = 0;
#pragma unroll
    for (int first = 0; first < S::kPieceWidth; first += kPack) {
      Staged pack[kPack];
#pragma unroll
      for (int i = 0; i < kPack; ++i) {
        pack[i] = Totals::prepare(readPartner<kOperand>(tile, firstChannel + first + i, kChannels));
        poison = multiplyAdd(T(pack[i]), T(0), poison);
      }
      writePack<kPack>(values + getLane() * kPieceLine + first, pack);
    }
    __syncwarp();
    if (S::kIsComplete || !__any_sync(kAllLanes, poison != 0))
      return piece.template add<kPartners, kCentreLine, kPieceLine>(weights, values);
    // A weight of 0 would carry a NaN out of its cap, so each centre takes only its own partners.
    memory.arcs[getLane()] = T(getLane() < kCentres ? tile.own.begin : tile.own.end);
    __syncwarp();
#pragma unroll 1
    for (int partner = 0; partner < kPartners; ++partner)
      piece.change([&](int centre, int channel, T &total) {
        if (T(partner) >= memory.arcs[centre] && T(partner) < memory.arcs[kCentres + centre])
          total += T(weights[partner * kCentreLine + centre]) *
                   T(values[partner * kPieceLine + channel]);
      });
  }

  DEVICE void finish() {
    bool writes = strip + getCentre() < S::kColumns;
    T factor = 1;
    if constexpr (S::kNormalises) {
      constexpr int kChannel = S::kSumFirstChannel[S::kSums];
      T sum = weightSum + __shfl_xor_sync(kAllLanes, weightSum, kCentres);
      T logSum = sum == 0 ? 0 : largest + logarithm(sum);
      factor = sum == 0 ? 1 : 1 / sum;
      if (writes && group == 0 && getLane() < kCentres)
        s.write(field, kChannel, getRing(), getColumn(), &logSum);
    }
    writeSums(writes, factor);
  }

  template <int kSum = 0> DEVICE void writeSums(bool writes, T factor) {
    constexpr int kFirst = S::kSumFirstChannel[kSum];
    constexpr int kEnd = S::kSumFirstChannel[kSum + 1];
    visitPieces<kSum>([&](Totals &piece, int firstChannel) {
      __syncwarp();
      piece.change([&](int centre, int channel, T &total) {
        memory.pairs[channel * kCentreLine + centre] = total;
      });
      __syncwarp();
#pragma unroll 1
      for (int line = getLane() / kCentres; line < S::kPieceWidth; line += 2) {
        T value = memory.pairs[line * kCentreLine + getCentre()] * factor;
        if (int channel = kFirst + firstChannel + line; writes && channel < kEnd)
          s.write(field, channel, getRing(), getColumn(), &value);
      }
    });
    if constexpr (kSum + 1 < S::kSums)
      writeSums<kSum + 1>(writes, factor);
  }

  const S &s;
  WarpMemory &memory;
  /// This is the ring, the begin and the end of its band, and where its half widths are.
  Pack<int, 4> entry;
  Index field;
  int group, strip;
  Totals totals[S::kHeldPieces];
  /// It starts finite, so that an exponent of minus infinity just has no weight. All sums are
  /// relative to it.
  T largest = sizeof(T) == 4 ? T(-0x1.fffffep127) : T(-0x1.fffffffffffffp1023);
  /// Each of the two lanes of a centre has a part of it.
  T weightSum = 0;
};

template <typename S> DEVICE void attend(const S &s) {
  auto warp = typename S::Index(blockIdx.x) * (S::kThreads / kWarp) + int(threadIdx.x) / kWarp;
  if (warp < Attention<S>::kWarps)
    Attention<S>(s, warp).run();
}
