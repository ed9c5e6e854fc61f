// An op can be placed on a mesh in far too many ways to price them all. The propagation of
// shardings searches only the few that this file derives from the layouts of the op's operands.

#pragma once

#include "passes/sharding/Placement.h"

namespace sphere {

/// Returns the placements that are worth pricing for an op whose operands have the layouts
/// `operands`. There is at least one, and in each the shards of the result partition it.
/// `neededWhole` marks the axes of the result that a later op cannot cut.
std::vector<Placement> listPlacements(const Mesh &mesh, const ShardedOp &op,
                                      llvm::ArrayRef<const Layout *> operands,
                                      llvm::ArrayRef<bool> neededWhole);

} // namespace sphere
