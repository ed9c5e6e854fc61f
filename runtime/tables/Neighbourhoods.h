// Which points meet which in attention. Each point of one grid is a *centre*, and the points of the
// other that lie within the cutoff are its *partners*. On each ring they form one arc, which is the
// same at every longitude, so one number for each pair of rings is the whole table.

#pragma once

#include "runtime/tables/DiscoGeometry.h"

#include <optional>

namespace sphere::tables {

struct Pairing {
  /// Returns the filter whose support is the same relation. There must be a cutoff.
  [[nodiscard]] DiscoFilter getCap() const;
  /// Returns whether the centres of that filter are our partners.
  [[nodiscard]] bool reversesCap() const {
    return exchanged ? centres.nlon >= partners.nlon : centres.nlon > partners.nlon;
  }

  Grid centres;
  Grid partners;
  /// Without it, every point is a partner of every centre.
  std::optional<double> cutoff;
  /// The centres are the keys and the partners the queries, as in a backward pass.
  bool exchanged = false;
  /// The parts of the grids that one rank has. It has all columns of its partner rings.
  Interval centreRings{0, centres.nlat};
  Interval partnerRings{0, partners.nlat};
  Interval centreColumns{0, centres.nlon};
};

/// Rings count from the start of the pairing's part here, and columns from longitude 0.
class Neighbourhoods {
public:
  /// The half width of an arc that is the whole ring.
  static constexpr int64_t kWhole = -2;
  /// The half width where a ring of the band has no partner.
  static constexpr int64_t kNone = -1;

  explicit Neighbourhoods(const Pairing &pairing);

  [[nodiscard]] const Pairing &getPairing() const { return pairing; }
  /// Returns the consecutive partner rings of each centre ring.
  [[nodiscard]] const std::vector<Interval> &getBands() const { return bands; }
  /// Returns whether every centre meets every partner.
  [[nodiscard]] bool isComplete() const { return halfWidths.empty(); }
  /// Returns the half widths for one band after the other, or nothing if `isComplete`. They count
  /// columns of the grid that has more.
  [[nodiscard]] const std::vector<int64_t> &getHalfWidths() const { return halfWidths; }
  /// Returns where a centre ring's band starts in that list, less the band's first ring.
  [[nodiscard]] const std::vector<int64_t> &getBandOffsets() const { return bandOffsets; }

  /// One step of the centres, and one of the partners, in columns of the grid that has more.
  [[nodiscard]] int64_t getCentreStep() const;
  [[nodiscard]] int64_t getPartnerStep() const;

  /// Returns the partners of some centres on one ring, with any gaps between them. Their columns
  /// are meant modulo the length of the ring.
  [[nodiscard]] Interval findArc(int64_t centreRing, int64_t partnerRing, Interval columns) const;
  /// Returns the mean number of partners of a centre on this ring.
  [[nodiscard]] double countPartners(int64_t centreRing) const;
  /// Returns the sum of that over all rings, which is the pairs of one column of centres.
  [[nodiscard]] double countPairsOfColumn() const;
  /// Returns the rings on which some centre has no partner at all.
  [[nodiscard]] std::vector<int64_t> listLoneRings() const;

  /// Returns the logarithm of the area that a key stands for, for each ring of the keys.
  [[nodiscard]] std::vector<double> getLogWeights() const;

private:
  [[nodiscard]] bool hasLoneCentre(int64_t centreRing) const;
  [[nodiscard]] int64_t getHalfWidth(int64_t centreRing, int64_t partnerRing) const {
    return isComplete() ? kWhole : halfWidths[bandOffsets[centreRing] + partnerRing];
  }

  Pairing pairing;
  std::vector<Interval> bands;
  std::vector<int64_t> halfWidths, bandOffsets;
};

/// Returns the widest gap in colatitude between two adjacent rings. There must be two.
double findWidestGap(const Grid &grid);

} // namespace sphere::tables
