// One strip of a table of runtime/tables/WignerTable.h: a few orders n of one m.

#pragma once

#include "Basics.cuh"

template <typename S> struct WignerStrip {
  using Index = typename S::Index;
  static constexpr int kSpan = S::kParities * S::kPanel;
  static constexpr int kHeldRings = S::kParities == 2 ? (S::kRings + 1) / 2 : S::kRings;
  static constexpr int kRingBlocks = divideUp(kHeldRings, S::kPanel);
  static constexpr int kStrips = divideUp(S::kOrders, S::kStripOrders);

  DEVICE WignerStrip(const S &s, Index row, Index index)
      : row(row), index(index), m(S::kFirstRow + int(row) * S::kRowStep),
        isMirrored(S::kIsSymmetric && m < 0) {
    entry = ((long long)((isMirrored ? -m : m) - S::kFirstHeldRow) * kStrips + index) *
            (3 + kRingBlocks);
    data = loadOne(s.header, entry);
    firstDegree = int(loadOne(s.header, entry + 1));
    degreeBlocks = int(loadOne(s.header, entry + 2));
  }

  /// The first block of degrees that matters on a block of rings.
  DEVICE int getStart(const S &s, int ringBlock) const {
    return int(loadOne(s.header, entry + 3 + ringBlock));
  }

  DEVICE int getOrder(int lane) const {
    return S::kFirstOrder + int(index) * S::kStripOrders + lane;
  }
  DEVICE bool isZero(int degree, int lane) const {
    return degree < getOrder(lane) || degree < m || degree < -m;
  }

  /// A function of −m is that of m on the opposite ring, times (−1)^(l + n).
  DEVICE int getRing(int held) const { return isMirrored ? S::kRings - 1 - held : held; }
  DEVICE bool changesSign(int degree, int lane) const { return (degree + getOrder(lane)) % 2 != 0; }
  template <typename T> DEVICE T orient(T value, int degree, int lane) const {
    return isZero(degree, lane) ? 0 : isMirrored && changesSign(degree, lane) ? -value : value;
  }

  /// Whether a folded ring has a partner in the south; the equator has none.
  static DEVICE bool isPaired(int held) { return S::kParities == 2 && 2 * held + 1 < S::kRings; }

  // These take the two planes of one order. A read past the last field or order repeats that one,
  // which needs no branch, so that the loads of a thread are in flight together.
  template <typename T>
  DEVICE void read(const S &s, Index field, int entry, int lane, T *planes) const {
    s.input(least(field, S::kFields - 1), entry, row,
            least(index * S::kStripOrders + lane, S::kOrders - 1), planes);
  }

  template <typename T>
  DEVICE void write(const S &s, Index field, int entry, int lane, const T *planes) const {
    if (Index order = index * S::kStripOrders + lane; order < S::kOrders && field < S::kFields)
      s.output(field, entry, row, order, planes);
  }

  /// Gives zero above the last degree, and where the order exceeds it.
  template <typename T>
  DEVICE void readOriented(const S &s, Index field, int degree, int lane, T *planes) const {
    read(s, field, least(degree, S::kDegrees - 1), lane, planes);
#pragma unroll
    for (int plane = 0; plane < 2; ++plane)
      planes[plane] = degree < S::kDegrees ? orient(planes[plane], degree, lane) : 0;
  }

  /// The sums of a ring and its partner that the even and the odd degrees take.
  template <typename T>
  DEVICE void readFolded(const S &s, Index field, int held, int lane, T (*sums)[2]) const {
    T north[2];
    T south[2] = {};
    read(s, field, getRing(least(held, kHeldRings - 1)), lane, north);
    if constexpr (S::kParities == 2)
      read(s, field, S::kRings - 1 - least(held, kHeldRings - 1), lane, south);
#pragma unroll
    for (int i = 0; i < 2 * S::kParities; ++i) {
      T partner = changesSign(i / 2, lane) ? -south[i % 2] : south[i % 2];
      sums[i / 2][i % 2] = held < kHeldRings ? north[i % 2] + (isPaired(held) ? partner : 0) : 0;
    }
  }

  template <typename T>
  DEVICE void writeFolded(const S &s, Index field, int held, int lane, const T (*sums)[2]) const {
    T north[2];
    T south[2];
#pragma unroll
    for (int plane = 0; plane < 2; ++plane) {
      T even = sums[0][plane];
      T odd = S::kParities == 2 ? sums[S::kParities - 1][plane] : 0;
      north[plane] = even + odd;
      south[plane] = changesSign(0, lane) ? odd - even : even - odd;
    }
    if (held < kHeldRings)
      write(s, field, getRing(held), lane, north);
    if (isPaired(held))
      write(s, field, S::kRings - 1 - held, lane, south);
  }

  Index row, index;
  int m;
  bool isMirrored;
  long long entry, data;
  int firstDegree, degreeBlocks;
};
