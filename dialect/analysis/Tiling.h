// Decides whether primitives can run as one kernel, and along which axes its work can be cut.
//
// A block of the root's result needs a block of each operand, and so on backwards. An axis of the
// root stays tiled as long as every value inside the kernel has an axis that follows it: otherwise
// each tile would compute that value again.

#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

struct Tiling {
  static constexpr int64_t kWhole = -1;

  /// The axes of the root's result that can be cut. If it accumulates, all its factors count.
  Shape tiled;
  /// The one of those that a windowed op runs along.
  std::optional<int64_t> streamed;
  /// For each axis of each op's result, the axis of the root that it follows, or `kWhole`.
  llvm::DenseMap<mlir::Value, Shape> follows;
  /// The values that are computed for the input rings of a window, some of them more than once.
  llvm::DenseSet<mlir::Value> behindWindow;
};

/// The extents that the tiles of a kernel with this root cut up.
Shape getTileDomain(mlir::Operation *root);

/// `ops` are primitives in program order; the last is the root. Any other that no later one
/// uses must have its shape. Fails if they hold more than one window, or cannot be streamed along
/// it.
std::optional<Tiling> findTiling(llvm::ArrayRef<mlir::Operation *> ops);

} // namespace sphere
