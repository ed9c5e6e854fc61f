// Each layer has an owner, which is the rank that holds its averages and inverts them.

#pragma once

#include "passes/kfac/Layers.h"

namespace sphere::kfac {

/// Fails if the options name a mesh axis that the function lacks.
mlir::LogicalResult assignOwners(mlir::func::FuncOp function, std::vector<Layer> &layers,
                                 const Options &options);

} // namespace sphere::kfac
