// A real signal has F^l_{−m,−n} = (−1)^(m−n) conj(F^l_mn), so inside a graph a spectrum keeps only
// the orders n ≥ 0, as [..., l, m, 2, n] with m from 1 − b to b − 1. On the sphere there is one m,
// and n is the order. Any other spectrum is that of a real part plus i times that of an imaginary
// part.

#pragma once

#include "dialect/model/Spectrum.h"
#include "passes/decompose/SpectralBuilder.h"

namespace sphere {

struct Spectrum {
  mlir::Value real;
  /// Null if the signal is known to be real.
  mlir::Value imaginary{};
};

class HalfSpectra {
public:
  HalfSpectra(PrimitiveBuilder &builder, Domain domain)
      : builder(builder), spectral(builder), domain(domain) {}

  /// The degrees `wanted`, with the orders of the highest of them, and zeros where it has none.
  mlir::Value select(mlir::Value half, Interval wanted);
  /// The same degrees with the orders of another bandwidth.
  mlir::Value resizeOrders(mlir::Value half, int64_t bandwidth);
  /// With n from 1 − b to b − 1 too.
  mlir::Value expand(mlir::Value half);

  // To and from s2cnn's [length, ..., 2].
  mlir::Value pack(const Spectrum &spectrum);
  Spectrum unpack(mlir::Value packed);

private:
  [[nodiscard]] int64_t getHighestRow(int64_t bandwidth) const {
    return domain == Domain::S2 ? 0 : bandwidth - 1;
  }
  /// Times (−1)^(m − n), and conjugated. `firstOrder` is the n at the start of the last axis.
  mlir::Value reflect(mlir::Value input, int64_t firstOrder);
  /// F^l_mn for n ≥ 0, or with a `sign` of −1, F^l_{−m,−n}.
  mlir::Value readHalf(mlir::Value packed, int64_t sign);

  PrimitiveBuilder &builder;
  SpectralBuilder spectral;
  Domain domain;
};

} // namespace sphere
