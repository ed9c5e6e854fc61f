// A CPU kernel cuts its result into tiles, and the threads share those out. These functions choose
// the size of a tile, given the rest of the kernel's schedule. The size does not depend on the
// number of threads, so neither do the kernel's code and its results.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere::cpu {

/// This stands in place of a unit for an axis of which a tile must have exactly one entry.
inline constexpr int64_t kSingle = 0;

/// Returns a unit for each axis. A tile must span either the whole axis or a multiple of its unit.
Shape findTileUnits(KernelOp kernel);

Shape chooseTileSizes(KernelOp kernel, TargetAttr target);
Shape chooseOuterSumTile(KernelOp kernel, OuterSumOp op, int64_t lanes);
Shape chooseComplexProductTile(ComplexContractOp op, int64_t lanes);

} // namespace sphere::cpu
