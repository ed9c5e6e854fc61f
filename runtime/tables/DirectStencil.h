// A DISCO table as a list of taps, for the direct algorithm.
//
// With a longitude stride s, a ring of the sample grid splits into s phases: phase a holds the
// columns a, a + s, a + 2s, ... Every phase is as long as a ring of the centre grid, and a tap adds
// a cyclic shift of one input phase to one output phase.

#pragma once

#include "runtime/tables/DiscoGeometry.h"

namespace sphere::tables {

/// Output column u reads column (u + shift) mod length of `phase` of `ring`.
struct Tap {
  int32_t ring;
  int32_t phase;
  int32_t shift;
};

/// Where the taps of each [output ring][output phase] start, and then the number of taps.
std::vector<int64_t> getTapStarts(const DiscoGeometry &geometry, bool adjoint);

/// Fills one tap for each point of `geometry`.
void fillTaps(const DiscoGeometry &geometry, bool adjoint, Tap *taps);

/// The number of functions, rounded up to whole groups.
int64_t getValuesPerTap(const DiscoFilter &filter, int64_t termGroup);

/// Fills [tap][function].
template <typename T>
void fillTapValues(const DiscoGeometry &geometry, bool adjoint, int64_t termGroup, T *table);

} // namespace sphere::tables
