#pragma once

#include "mlir/IR/PatternMatch.h"

namespace sphere {

/// Adds the pattern that turns an inverse FFT and a forward one into a scaling.
void addFftCancellation(mlir::RewritePatternSet &patterns);

} // namespace sphere
