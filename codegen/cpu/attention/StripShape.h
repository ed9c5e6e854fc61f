// A load feeds several products only if the vectors of a strip of centres share their partners.
//
// In global attention all centres do. A strip is then a run of columns, and a partner is broadcast.
//
// In a neighbourhood, only nearby centres do. So the rings are dealt out to a few phases, and a
// strip has the same positions of some neighbouring phases. Each lane then holds a few adjacent
// centres, one in each vector, and a shifted vector of one phase of the partners serves all of
// those. Near a pole, all centres meet all of some rings, whose partners can again be broadcast.

#pragma once

#include "codegen/cpu/builder/Builder.h"

namespace sphere::cpu {

struct StripShape {
  static StripShape choose(const Builder &b, const tables::Neighbourhoods &arcs);

  /// Counts the taps or channels whose sums fit into the registers beside a strip of factors.
  [[nodiscard]] int64_t countRows(const Builder &b) const {
    return std::min<int64_t>(8, (b.getTarget().getVectorRegisters() - 2) / vectors - 1);
  }

  int64_t vectors;
  int64_t centrePhases = 1, partnerPhases = 1;
  /// The vectors of a strip are phases.
  bool isPhased = false;
  bool broadcastsWholeRings = true;
};

} // namespace sphere::cpu
