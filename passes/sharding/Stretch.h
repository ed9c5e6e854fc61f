// The ops after a collective can often be made several times, each for one piece of every shard and
// with a collective of its own. One piece is then computed while the messages of another travel.

#pragma once

#include "passes/sharding/Collectives.h"

#include <map>

namespace sphere {

/// The ops that depend on a collective, as far as they can be cut along one of its axes. The last
/// is the *root*.
class Stretch {
public:
  /// What one piece of the root needs of each value of the stretch.
  struct Piece {
    llvm::DenseMap<mlir::Value, Layout> layouts;
    llvm::DenseMap<mlir::Operation *, Placement> placements;
    llvm::DenseMap<mlir::Operation *, llvm::SmallVector<Layout>> needs;
  };

  Stretch(CollectiveOp head, int64_t axis, Layouts &layouts);

  [[nodiscard]] llvm::ArrayRef<mlir::Operation *> getOps() const { return ops; }
  [[nodiscard]] mlir::Value getRoot() const { return ops.back()->getResult(0); }
  [[nodiscard]] std::vector<Interval> listRootShards() const;

  /// `parts` has an interval of each of the root's shards.
  Piece plan(llvm::ArrayRef<Interval> parts);
  /// Builds the collective of `piece`, in place of the head.
  mlir::Value fetch(const Piece &piece);
  /// Builds the ops of `piece` on what `fetch` gave, in place of the root.
  mlir::Value build(const Piece &piece, mlir::Value input);
  /// Replaces the head and the ops by the pieces that `build` gave, in the order of the axis.
  void replace(llvm::ArrayRef<mlir::Value> pieces);

private:
  std::optional<int64_t> followAxis(mlir::Operation *op);

  CollectiveOp head;
  Layouts &layouts;
  llvm::SmallVector<mlir::Operation *> ops;
  /// For the head and each result of the ops, the axis that is cut.
  llvm::DenseMap<mlir::Value, int64_t> axes;
  std::map<mlir::Operation *, ShardedOp> sharded;
};

} // namespace sphere
