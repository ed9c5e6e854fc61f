// A DISCO table as one multiplier per order, for the Fourier algorithm.
//
// An even function has a real spectrum and an odd one an imaginary spectrum, so the table stores
// real numbers, one set for each term: the real or the imaginary part of a function. With a
// longitude stride s and n centre longitudes, alias a of order m is mode m + a n of a sample ring.
// The multipliers include the scaling of the inverse transform.

#pragma once

#include "runtime/tables/DiscoGeometry.h"

namespace sphere::tables {

/// The functions that have each kind of term. The table holds the terms in this order.
struct SpectralTerms {
  explicit SpectralTerms(const DiscoFilter &filter);

  std::vector<int64_t> real;
  std::vector<int64_t> imaginaryOnly;
  /// The imaginary parts of functions that are also in `real`.
  std::vector<int64_t> imaginaryToo;

  [[nodiscard]] int64_t size() const {
    return std::ssize(real) + std::ssize(imaginaryOnly) + std::ssize(imaginaryToo);
  }
};

/// The number of values that `fillSpectra` writes for one pair of rings.
int64_t getSpectraPerRingPair(const DiscoFilter &filter, int64_t stripWidth, int64_t termGroup = 1);

/// Fills [output ring][strip][ring of the band][alias][group of terms][order in the strip][term in
/// the group]. Orders past the last are zero.
template <typename T>
void fillSpectra(const DiscoGeometry &geometry, bool adjoint, int64_t stripWidth, int64_t termGroup,
                 T *table);

} // namespace sphere::tables
