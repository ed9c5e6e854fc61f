// When one spectral op follows another, an inverse FFT may feed only a forward one. The two cancel,
// up to a scaling that zeroes the imaginary parts at the orders 0 and N/2, which no real signal
// has.

#pragma once

#include "mlir/IR/PatternMatch.h"

namespace sphere {

/// Adds the pattern that turns an inverse FFT and a forward one into a scaling.
void addFftCancellation(mlir::RewritePatternSet &patterns);

} // namespace sphere
