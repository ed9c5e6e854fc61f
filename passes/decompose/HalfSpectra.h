// The spectrum of a real signal is symmetric: F^l_{−m,−n} = (−1)^(m−n) conj(F^l_mn). Inside a
// graph, a spectrum therefore keeps only the orders n ≥ 0, which halves the work.
//
// Such a half spectrum is [..., l, m, 2, n], with m from 1 − b to b − 1 for the bandwidth b. On the
// sphere there is only one m, and n is the order. A complex signal has two half spectra, one for
// its real part and one for its imaginary part.

#pragma once

#include "dialect/model/Spectrum.h"
#include "passes/decompose/SpectralBuilder.h"

namespace sphere {

struct Spectrum {
  mlir::Value real;
  /// This is null if the signal is known to be real.
  mlir::Value imaginary{};
};

class HalfSpectra {
public:
  HalfSpectra(PrimitiveBuilder &builder, Domain domain)
      : builder(builder), spectral(builder), domain(domain) {}

  /// Returns the degrees `wanted`, with as many orders as the highest of them has. Entries that
  /// `half` lacks are zero.
  mlir::Value select(mlir::Value half, Interval wanted);
  /// Returns the same degrees, with the orders of another bandwidth.
  mlir::Value resizeOrders(mlir::Value half, int64_t bandwidth);
  /// Returns the whole spectrum, in which n also runs from 1 − b to b − 1.
  mlir::Value expand(mlir::Value half);

  // These convert to and from s2cnn's layout, [length, ..., 2].
  mlir::Value pack(const Spectrum &spectrum);
  Spectrum unpack(mlir::Value packed);

private:
  [[nodiscard]] int64_t getHighestRow(int64_t bandwidth) const {
    return domain == Domain::S2 ? 0 : bandwidth - 1;
  }
  /// Conjugates `input` and multiplies it by (−1)^(m − n). `firstOrder` is the n at the start of
  /// the last axis.
  mlir::Value reflect(mlir::Value input, int64_t firstOrder);
  /// Reads F^l_mn for n ≥ 0, or F^l_{−m,−n} if `sign` is −1.
  mlir::Value readHalf(mlir::Value packed, int64_t sign);

  PrimitiveBuilder &builder;
  SpectralBuilder spectral;
  Domain domain;
};

} // namespace sphere
