// The Wigner functions d^l_mn on the rings of a grid, laid out for a kernel whose lanes are orders
// n. With m = 0 they are the Legendre functions, and with m = ±1 those of vector fields.
//
// A strip is one vector of orders for one m. It is cut into panels of some degrees by some rings.
// Degrees below max(|m|, n) have no panels, and panels near the poles where the functions have not
// yet grown out of nothing are skipped. The table holds either the panels, or what a kernel needs
// to make them by the recurrence q[l + 1] = (a[l] cos θ − b[l]) q[l] − q[l − 1], where d = g[l]
// q[l].
//
// The Legendre functions can also go in pairs of degrees (Ishioka, J. Meteor. Soc. Japan, 2018).
// Those with an odd l − n, divided by cos θ, obey a recurrence of the same form in cos² θ, and each
// of the others is a sum of two of them. Step k of a strip belongs to the even function of the
// degree l = first + 2 k + n % 2, and to the odd one of l + 1.

#pragma once

#include "runtime/tables/Grid.h"
#include "runtime/tables/Interval.h"

namespace sphere::tables {

/// Whether ring H − 1 − j mirrors ring j.
inline bool isSymmetric(const Grid &grid) { return grid.kind != GridKind::NorthPole; }

/// A start for the recurrence is kept in plain doubles, which holds up to this many degrees a ring.
inline constexpr int64_t kMostDegreesPerRing = 4;
/// Up to this many fields in f64, a CPU is fastest if each runs the recurrence in pairs for itself.
inline constexpr int64_t kMostPairedFields = 8;

struct WignerTable {
  auto operator<=>(const WignerTable &) const = default;

  /// For m = 0 only the northern rings are held, and the even and odd degrees apart.
  [[nodiscard]] bool folds() const { return isSymmetric(grid) && rows == Interval{0, 1}; }
  [[nodiscard]] int64_t getParities() const { return folds() ? 2 : 1; }
  [[nodiscard]] int64_t getRingCount() const { return folds() ? (grid.nlat + 1) / 2 : grid.nlat; }
  [[nodiscard]] int64_t getPanelSpan() const { return getParities() * panelDegrees; }
  [[nodiscard]] int64_t countRingBlocks() const {
    return (getRingCount() + panelRings - 1) / panelRings;
  }

  /// Strips follow the kernel's tiles, of which the last may overlap the one before.
  [[nodiscard]] int64_t getStripsPerTile() const { return (tileOrders + lanes - 1) / lanes; }
  [[nodiscard]] int64_t getStripsPerRow() const {
    return (orders.size() + tileOrders - 1) / tileOrders * getStripsPerTile();
  }

  // The table starts with one entry of 64-bit integers for each [row][strip]: the byte offset of
  // its data, its first degree, its number of degree blocks, then the first degree block of each
  // ring block. The cosine of each ring follows, as doubles, and with pairs then its square.
  enum Field : uint8_t { kData, kFirstDegree, kDegreeBlocks, kStarts };
  [[nodiscard]] int64_t getEntryLength() const { return kStarts + countRingBlocks(); }
  [[nodiscard]] int64_t getHeaderLength() const {
    return rows.size() * getStripsPerRow() * getEntryLength();
  }

  // A strip's data is [degree block][ring block][parity][degree][ring][lane] of values. For the
  // recurrence it is doubles: [ring][q[l], q[l − 1]][lane] where each ring block starts, and then
  // [degree][a, b, g][lane]. With pairs the last part is [step][field][lane]. The fields are a and
  // b, the factors of q in d[l] and in d[l + 2], and that of q cos θ in d[l + 1].
  enum PairField : uint8_t { kSlope, kShift, kEven, kNextEven, kOdd, kPairFields };
  [[nodiscard]] int64_t getBytes(int64_t valueBytes) const;
  template <typename T> void fill(T *table) const;

  Grid grid;
  int64_t degrees;
  /// The values of m. On a symmetric grid, a negative one is read from the mirror image of −m.
  Interval rows;
  Interval orders;
  int64_t tileOrders;
  int64_t lanes;
  bool recurs;
  // The back end chooses these.
  int64_t panelDegrees = 1;
  int64_t panelRings = 1;
  /// Only for a recurrence that folds.
  bool pairsDegrees = false;
};

} // namespace sphere::tables
