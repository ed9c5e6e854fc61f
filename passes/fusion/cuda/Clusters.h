// Fusion for CUDA has rules of its own, because a block of threads cannot stream over the rings as
// a CPU core does, and because nothing can be fused into a call of cuFFT.

#pragma once

#include "passes/fusion/cuda/StoredLayouts.h"

namespace sphere::cuda {

/// Groups the primitives of `body` into kernels, in the forms that KernelForms.h describes. Each
/// list is in program order. A reshape that is in no list is a view.
llvm::SmallVector<llvm::SmallVector<mlir::Operation *>> findClusters(mlir::Block &body,
                                                                     const StoredLayouts &layouts);

} // namespace sphere::cuda
