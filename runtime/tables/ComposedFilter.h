// The table of a bilinear resampling and a convolution together: the response on the convolution's
// output grid, the samples, to a 1 at longitude 0 of each coarse ring, the centres.

#pragma once

#include "runtime/tables/DiscoGeometry.h"

namespace sphere::tables {

/// For each centre ring of the share, the sample rings that it reaches.
std::vector<Interval> findComposedBands(const DiscoFilter &filter);

/// For each pair of those rings in turn, the largest longitude offset, or -1 if there is none.
std::vector<int64_t> findComposedHalfWidths(const DiscoFilter &filter,
                                            const std::vector<Interval> &bands);

std::vector<double> computeComposedValues(const DiscoGeometry &geometry);

} // namespace sphere::tables
