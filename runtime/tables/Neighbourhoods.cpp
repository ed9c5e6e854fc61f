#include "runtime/tables/Neighbourhoods.h"

#include <cmath>
#include <numbers>

namespace sphere::tables {
namespace {

int64_t divideDown(int64_t value, int64_t divisor) {
  return value / divisor - int64_t(value % divisor < 0);
}

} // namespace

// The distances are measured as for DISCO, so that a point on the rim falls as in torch-harmonics.
DiscoFilter Pairing::getCap() const {
  DiscoFilter cap{centres, partners, {}, {}, *cutoff, false, false, centreRings, partnerRings};
  if (reversesCap()) {
    std::swap(cap.centres, cap.samples);
    std::swap(cap.centreShare, cap.sampleShare);
  }
  return cap;
}

Neighbourhoods::Neighbourhoods(const Pairing &pairing)
    : pairing(pairing), bands(pairing.centreRings.size(), {0, pairing.partnerRings.size()}) {
  if (!pairing.cutoff || pairing.getCap().getRadius() >= std::numbers::pi)
    return;
  DiscoGeometry cap(pairing.getCap());
  bands = cap.getBands(pairing.reversesCap());
  for (int64_t t = 0; t < std::ssize(bands); ++t) {
    bandOffsets.push_back(std::ssize(halfWidths) - bands[t].begin);
    for (int64_t j = bands[t].begin; j < bands[t].end; ++j) {
      int64_t count = cap.getRun(t, j, pairing.reversesCap()).count;
      halfWidths.push_back(count == cap.getFilter().samples.nlon ? kWhole
                                                                 : divideDown(count - 1, 2));
    }
  }
  // This entry belongs to no band. It keeps the list from being empty if all bands are.
  halfWidths.push_back(kNone);
}

int64_t Neighbourhoods::getCentreStep() const {
  return isComplete() ? 1 : std::max<int64_t>(1, pairing.partners.nlon / pairing.centres.nlon);
}

int64_t Neighbourhoods::getPartnerStep() const {
  return isComplete() ? 1 : std::max<int64_t>(1, pairing.centres.nlon / pairing.partners.nlon);
}

Interval Neighbourhoods::findArc(int64_t centreRing, int64_t partnerRing, Interval columns) const {
  int64_t half = getHalfWidth(centreRing, partnerRing);
  if (columns.empty() || half == kNone)
    return {};
  if (half == kWhole)
    return {0, pairing.partners.nlon};
  return {-divideDown(half - columns.begin * getCentreStep(), getPartnerStep()),
          divideDown((columns.end - 1) * getCentreStep() + half, getPartnerStep()) + 1};
}

double Neighbourhoods::countPartners(int64_t centreRing) const {
  if (isComplete())
    return double(pairing.partnerRings.size() * pairing.partners.nlon);
  double count = 0;
  for (int64_t j = bands[centreRing].begin; j < bands[centreRing].end; ++j)
    if (int64_t half = getHalfWidth(centreRing, j); half != kNone)
      count += half == kWhole ? double(pairing.partners.nlon)
                              : double(2 * half + 1) / double(getPartnerStep());
  return count;
}

double Neighbourhoods::countPairsOfColumn() const {
  double count = 0;
  for (int64_t ring = 0; ring < std::ssize(bands); ++ring)
    count += countPartners(ring);
  return count;
}

std::vector<int64_t> Neighbourhoods::listLoneRings() const {
  std::vector<int64_t> rings;
  for (int64_t ring = 0; ring < std::ssize(bands); ++ring)
    if (hasLoneCentre(ring))
      rings.push_back(ring);
  return rings;
}

// The centres that lie halfway between two partners are the furthest from any.
bool Neighbourhoods::hasLoneCentre(int64_t centreRing) const {
  int64_t halfway = getPartnerStep() / 2;
  for (int64_t j = bands[centreRing].begin; j < bands[centreRing].end; ++j)
    if (!findArc(centreRing, j, {halfway, halfway + 1}).empty())
      return false;
  return true;
}

std::vector<double> Neighbourhoods::getLogWeights() const {
  const Grid &keys = pairing.exchanged ? pairing.centres : pairing.partners;
  Interval rings = pairing.exchanged ? pairing.centreRings : pairing.partnerRings;
  std::shared_ptr<const Rings> all = getRings(keys);
  std::vector<double> logarithms;
  for (int64_t j = rings.begin; j < rings.end; ++j)
    logarithms.push_back(std::log(all->weights[j] * 2 * std::numbers::pi / double(keys.nlon)));
  return logarithms;
}

double findWidestGap(const Grid &grid) {
  // Differences of rounded colatitudes would not be exactly the step of an even grid.
  if (grid.kind == GridKind::Equiangular)
    return std::numbers::pi / double(grid.nlat - 1);
  std::shared_ptr<const Rings> rings = getRings(grid);
  double widest = 0;
  for (int64_t j = 1; j < grid.nlat; ++j)
    widest = std::max(widest, rings->colatitudes[j] - rings->colatitudes[j - 1]);
  return widest;
}

} // namespace sphere::tables
