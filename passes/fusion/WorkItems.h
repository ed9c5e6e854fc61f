// The threads of a CPU share out the tiles of a kernel, its work items. Fusion and scheduling see
// to it that a large kernel has enough of them. They never ask how many threads there are, so the
// results do not depend on that.

#pragma once

#include "dialect/analysis/Tiling.h"

namespace sphere {

inline constexpr int64_t kEnoughItems = 8;
/// Sharing out fewer operations and bytes than this gains less than a further step costs.
inline constexpr double kLargeKernel = 1e6;

/// Whether vectors run along `axis` of the root in some stage.
bool isColumns(const Tiling &tiling, int64_t axis);

/// Whether each entry of `axis` is the sum of a row, so that short tiles still fill the vectors.
bool countsRows(const Tiling &tiling, int64_t axis);

/// Whether `merged` has so few work items that its two parts would finish sooner as two kernels.
/// Each list is in program order.
bool starvesThreads(llvm::ArrayRef<mlir::Operation *> merged,
                    llvm::ArrayRef<mlir::Operation *> producers,
                    llvm::ArrayRef<mlir::Operation *> users);

} // namespace sphere
