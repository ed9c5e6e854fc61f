// A GPU's kernel is fast only if neighbouring threads touch neighbouring memory. Where the layout
// of a tensor does not suit a template, a step before or after it stores the tensor in another.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere::cuda {

/// Says which of the copies that `arrangeLayouts` made must fuse, and which must not.
struct StoredLayouts {
  /// Each of these is the last op of its kernel.
  llvm::DenseSet<mlir::Operation *> stored;
  /// These transpose, but only to give the op beside them the layout that it wants.
  llvm::DenseSet<mlir::Operation *> fused;
};

StoredLayouts arrangeLayouts(mlir::Block &body);

} // namespace sphere::cuda
