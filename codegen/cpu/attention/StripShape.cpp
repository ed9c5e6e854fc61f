#include "codegen/cpu/attention/StripShape.h"

namespace sphere::cpu {
namespace {

/// A shifted vector straddles two cache lines, and takes as long to load as this many products.
constexpr double kShiftedLoad = 3;

/// Estimates the time for one channel of all rings, in products of vectors.
double estimate(const Builder &b, const tables::Neighbourhoods &arcs, const StripShape &shape) {
  // The arcs of a strip's centres differ at both ends, and all their taps are computed for each.
  double surplus =
      double((shape.vectors - 1) * arcs.getCentreStep()) / double(arcs.getPartnerStep());
  double taps = 0;
  for (auto [ring, band] : llvm::enumerate(arcs.getBands()))
    taps += arcs.countPartners(int64_t(ring)) + surplus * double(band.size());
  int64_t positions = divideUp(arcs.getPairing().centreColumns.size(), shape.centrePhases);
  double loads = kShiftedLoad / double(shape.vectors) + 1 / double(shape.countRows(b));
  return taps * double(shape.centrePhases * divideUp(positions, b.getLanes())) *
         std::max(1.0, loads);
}

/// A second inner step doubles the time to compile, which only many long rings repay.
bool hasManyWholeRings(const tables::Neighbourhoods &arcs) {
  constexpr int64_t kFewestColumns = 128;
  constexpr double kLeastShare = 0.05;
  int64_t columns = arcs.getPairing().partners.nlon;
  int64_t rings = llvm::count(arcs.getHalfWidths(), tables::Neighbourhoods::kWhole);
  return columns >= kFewestColumns &&
         double(rings * columns) > kLeastShare * arcs.countPairsOfColumn();
}

} // namespace

StripShape StripShape::choose(const Builder &b, const tables::Neighbourhoods &arcs) {
  const tables::Pairing &pairing = arcs.getPairing();
  bool hasManyRegisters = b.getTarget().getVectorRegisters() >= 32;
  if (arcs.isComplete()) {
    int64_t needed = divideUp(pairing.centreColumns.size(), b.getLanes());
    if (needed <= 2 || !hasManyRegisters)
      return {std::min<int64_t>(needed, 2)};
    return {std::ranges::min({3, 4, 2}, {}, [&](int64_t count) { return roundUp(needed, count); })};
  }
  int64_t most = hasManyRegisters ? 6 : 3;
  // The phases must divide both rings, so that a shift along one wraps around as the ring does.
  int64_t period = std::min(pairing.centres.nlon, pairing.partners.nlon);
  bool broadcasts = hasManyWholeRings(arcs);
  std::vector<StripShape> shapes;
  for (int64_t factor = 1; factor <= most; ++factor)
    for (int64_t vectors = 1; vectors <= most && period % factor == 0; ++vectors)
      if (int64_t phases = factor * arcs.getPartnerStep(); phases % vectors == 0)
        shapes.push_back(
            {vectors, phases, factor * arcs.getCentreStep(), /*isPhased=*/true, broadcasts});
  return std::ranges::min(shapes, {},
                          [&](const StripShape &shape) { return estimate(b, arcs, shape); });
}

} // namespace sphere::cpu
