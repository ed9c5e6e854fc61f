#pragma once

#include "mlir/IR/Block.h"

namespace sphere {

/// A large reduction onto a few values has too few work items for a CPU. This replaces each by one
/// that gives partial results, and a small one that combines those.
void splitLargeReductions(mlir::Block &body);

} // namespace sphere
