// The ops of s2cnn take and give spectra in s2cnn's packed layout, but compute on the half spectra
// of HalfSpectra.h. Their decomposition converts between the two only where it must.

#pragma once

#include "passes/decompose/HalfSpectra.h"

namespace sphere {

/// Decomposes the ops of s2cnn. It remembers the half spectra behind each result, and the next such
/// op starts from those. If no other op reads the packed result, its packing is dead code.
class So3Decomposer {
public:
  /// Returns the replacement of `op`, or null if it is not one of s2cnn's ops.
  mlir::Value decompose(PrimitiveBuilder &builder, mlir::Operation *op);

private:
  Spectrum read(PrimitiveBuilder &builder, Domain domain, mlir::Value packed);
  mlir::Value write(PrimitiveBuilder &builder, Domain domain, const Spectrum &spectrum);

  /// Maps a packed value and its domain to its half spectra. The domain is part of the key because
  /// a spectrum of length 1 can be on the sphere or on SO(3).
  llvm::DenseMap<std::pair<mlir::Value, int>, Spectrum> known;
};

} // namespace sphere
