// torch-mlir and IREE keep the numbers of a large constant in a blob at the end of the file, to
// which the constant refers as `dense_resource<NAME>`.

#pragma once

#include "mlir/IR/Block.h"

namespace sphere {

/// Turns each such constant into an ordinary one. Passes, printers and the keys of caches then see
/// its numbers, and not a name that another file may use for others.
mlir::LogicalResult inlineResources(mlir::Block &file);

} // namespace sphere
