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

  // The generated functions take `kWidth` orders at a time. Values are [order][plane].
  template <typename T> DEVICE void read(const S &s, Index field, int entry, T (*values)[2]) const {
#pragma unroll
    for (int lane = 0; lane < S::kStripOrders; lane += S::kWidth)
      if (Index order = index * S::kStripOrders + lane; order < S::kOrders)
        s.input(field, entry, row, quotient(order, Index(S::kWidth)), values[lane]);
  }

  template <typename T>
  DEVICE void write(const S &s, Index field, int entry, const T (*values)[2]) const {
#pragma unroll
    for (int lane = 0; lane < S::kStripOrders; lane += S::kWidth)
      if (Index order = index * S::kStripOrders + lane; order < S::kOrders)
        s.output(field, entry, row, quotient(order, Index(S::kWidth)), values[lane]);
  }

  /// The sums of a ring and its partner that the even and the odd degrees take.
  template <typename T>
  DEVICE void readFolded(const S &s, Index field, int held, T (*sums)[S::kStripOrders][2]) const {
    T north[S::kStripOrders][2] = {};
    T south[S::kStripOrders][2] = {};
    if (held < kHeldRings)
      read(s, field, getRing(held), north);
    if (isPaired(held))
      read(s, field, S::kRings - 1 - held, south);
#pragma unroll
    for (int i = 0; i < S::kParities * S::kStripOrders * 2; ++i) {
      int parity = i / 2 / S::kStripOrders, lane = i / 2 % S::kStripOrders, plane = i % 2;
      sums[parity][lane][plane] =
          north[lane][plane] + (changesSign(parity, lane) ? -1 : 1) * south[lane][plane];
    }
  }

  template <typename T>
  DEVICE void writeFolded(const S &s, Index field, int held,
                          const T (*sums)[S::kStripOrders][2]) const {
    T north[S::kStripOrders][2];
    T south[S::kStripOrders][2];
#pragma unroll
    for (int i = 0; i < S::kStripOrders * 2; ++i) {
      int lane = i / 2, plane = i % 2;
      T even = sums[0][lane][plane];
      T odd = S::kParities == 2 ? sums[S::kParities - 1][lane][plane] : 0;
      north[lane][plane] = even + odd;
      south[lane][plane] = changesSign(0, lane) ? odd - even : even - odd;
    }
    if (held < kHeldRings)
      write(s, field, getRing(held), north);
    if (isPaired(held))
      write(s, field, S::kRings - 1 - held, south);
  }

  Index row, index;
  int m;
  bool isMirrored;
  long long entry, data;
  int firstDegree, degreeBlocks;
};
