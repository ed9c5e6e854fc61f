#pragma once

#include "passes/sharding/Placement.h"

namespace sphere {

/// The placements worth pricing for an op whose operands have the layouts `operands`. There is at
/// least one, and every result is a partition. `neededWhole` marks the axes of the result that a
/// later op cannot cut.
std::vector<Placement> listPlacements(const Mesh &mesh, const ShardedOp &op,
                                      llvm::ArrayRef<const Layout *> operands,
                                      llvm::ArrayRef<bool> neededWhole);

} // namespace sphere
