#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere::cuda {

/// Groups the primitives of `body` into kernels of the forms of KernelForms.h. Each list is in
/// program order. A reshape that is in none is a view.
llvm::SmallVector<llvm::SmallVector<mlir::Operation *>> findClusters(mlir::Block &body);

} // namespace sphere::cuda
