#pragma once

#include "passes/decompose/HalfSpectra.h"

namespace sphere {

/// Decomposes the ops of s2cnn. It remembers the half spectra behind each result, so a chain of
/// them never goes through s2cnn's layout, and the packing that nothing uses is dead.
class So3Decomposer {
public:
  /// Null for any other op.
  mlir::Value decompose(PrimitiveBuilder &builder, mlir::Operation *op);

private:
  Spectrum read(PrimitiveBuilder &builder, Domain domain, mlir::Value packed);
  mlir::Value write(PrimitiveBuilder &builder, Domain domain, const Spectrum &spectrum);

  /// By the packed value, and whether it is on the sphere: a length of 1 can be either.
  llvm::DenseMap<std::pair<mlir::Value, int>, Spectrum> known;
};

} // namespace sphere
