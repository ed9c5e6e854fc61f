// What the compile of a graph for a GPU decides outside the passes.

#pragma once

#include "driver/Options.h"

namespace sphere {

/// Gives the module's target the figures of the GPU that will run it, if it has none and there is
/// one.
void addCard(mlir::ModuleOp module, const CompileOptions &options);

/// Returns a copy of one rank's `module` after the passes that make its kernels, or null if they
/// fail. It reports nothing.
mlir::OwningOpRef<mlir::ModuleOp> tryKernelPipeline(mlir::ModuleOp module,
                                                    const CompileOptions &options);

/// cuBLAS needs copies that fused kernels do not. This makes the slabs small beside the memory
/// budget, and gives cuBLAS up if that is not enough. It then returns a warning.
std::string fitProductsToBudget(mlir::ModuleOp module, CompileOptions &options);

/// Keeps a slab of features to a small part of the memory budget.
void limitSlabsToBudget(CompileOptions &options);

} // namespace sphere
