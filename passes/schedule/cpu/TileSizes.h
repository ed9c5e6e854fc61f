// One work item of a CPU kernel computes one tile of its result. Tiles do not depend on the number
// of threads, so neither do the kernel and its results. These functions read the rest of the
// kernel's schedule.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere::cpu {

/// In place of a unit: a tile has one entry of that axis.
inline constexpr int64_t kSingle = 0;

/// Along each axis, a tile is the whole extent or a multiple of this unit.
Shape findTileUnits(KernelOp kernel);

Shape chooseTileSizes(KernelOp kernel, TargetAttr target);
Shape chooseOuterSumTile(KernelOp kernel, OuterSumOp op, int64_t lanes);

} // namespace sphere::cpu
