// The spectra of s2cnn: degree by degree, each with its orders from −l to l.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

enum class Domain : uint8_t { S2, So3 };

/// The number of angles of a point.
inline int64_t getDimension(Domain domain) { return domain == Domain::S2 ? 2 : 3; }

inline int64_t getSpectrumLength(Domain domain, int64_t bandwidth) {
  return domain == Domain::S2 ? bandwidth * bandwidth
                              : bandwidth * (4 * bandwidth * bandwidth - 1) / 3;
}

/// The largest bandwidth whose spectrum is at most this long.
inline int64_t findBandwidth(Domain domain, int64_t length) {
  auto bandwidth =
      int64_t(domain == Domain::S2 ? std::sqrt(length) : std::cbrt(0.75 * double(length))) + 2;
  while (getSpectrumLength(domain, bandwidth) > length)
    --bandwidth;
  return bandwidth;
}

/// On the sphere, `m` is 0 and `n` the order.
inline int64_t getSpectrumIndex(Domain domain, int64_t l, int64_t m, int64_t n) {
  return getSpectrumLength(domain, l) + (domain == Domain::S2 ? 0 : (l + m) * (2 * l + 1)) + l + n;
}

/// The rings of a signal of this bandwidth.
inline tables::Grid getSoftGrid(int64_t bandwidth) {
  return {tables::GridKind::CellCentred, 2 * bandwidth, 2 * bandwidth};
}

/// β, α and γ of each point of a verified op.
std::vector<double> listAngles(mlir::ArrayAttr points);

/// Warns of degrees and orders that the op's grid does not resolve, and of degenerate points.
void reportHarmonicWarnings(mlir::Operation *op);

} // namespace sphere
