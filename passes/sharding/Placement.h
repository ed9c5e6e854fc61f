// A placement says which part of an op each rank computes. From it and the op's index rule follow
// the op's needs: the layouts, or parts on each rank, that its operands must have. A factor here is
// an axis of the op's work, as IndexRule.h explains.

#pragma once

#include "dialect/sharding/Route.h"

namespace sphere {

struct Placement {
  bool operator==(const Placement &) const = default;

  [[nodiscard]] bool reducesAcrossRanks() const {
    return llvm::any_of(reduced.splits, [](const Split &split) { return split.isSharded(); });
  }
  /// Returns the mesh axes along which the result is a partial sum because its operands are.
  [[nodiscard]] Shape getCarriedAxes() const;

  Layout result;
  /// This has one split for each factor of the index rule. Only those of the factors that the op
  /// reduces are sharded.
  Layout reduced;
};

/// Answers what the sharding passes need to know about one primitive.
class ShardedOp {
public:
  explicit ShardedOp(mlir::Operation *op);

  [[nodiscard]] Primitive getOp() const { return op; }
  [[nodiscard]] const IndexRule &getRule() const { return rule; }
  [[nodiscard]] llvm::ArrayRef<AxisMap> getMaps() const { return maps; }
  /// Returns the map by which the op indexes an operand's axis, or null if the index rule covers
  /// it.
  [[nodiscard]] const AxisMap *findMap(size_t operand, int64_t axis) const;
  /// Returns the axis of the result that is cut if this axis of an operand is, if there is one.
  [[nodiscard]] std::optional<int64_t> findResultAxis(size_t operand, int64_t axis) const;
  [[nodiscard]] bool canCut(int64_t factor) const { return isCuttable[factor]; }
  /// Returns whether ranks combine their results along this axis of the result, or by default any.
  [[nodiscard]] bool scatters(std::optional<int64_t> axis = std::nullopt) const {
    return llvm::any_of(maps, [&](const AxisMap &map) {
      return map.scatters && axis.value_or(map.resultAxis) == map.resultAxis;
    });
  }
  /// Returns the smallest split of an axis of the result that covers `wanted` and that the op can
  /// compute.
  [[nodiscard]] std::optional<Split> widen(int64_t axis, const Split &wanted) const;

  /// Splits an axis of the result into shards of equal work.
  [[nodiscard]] Split splitFairly(const Mesh &mesh, int64_t axis, const Shape &meshAxes) const;

  /// Returns the placement in which every rank computes everything.
  [[nodiscard]] Placement replicate() const;
  /// Returns a placement that computes at least `wanted`, and reduces nothing across ranks.
  [[nodiscard]] std::optional<Placement> placeFor(const Layout &wanted) const;

  /// Returns the layouts that the operands must have under `placement`. `current` holds those that
  /// they have now, which tell which of them are partial sums.
  [[nodiscard]] llvm::SmallVector<Layout> getNeeds(const Placement &placement,
                                                   llvm::ArrayRef<const Layout *> current) const;
  /// Returns the same, for the operands as they are in the IR.
  [[nodiscard]] llvm::SmallVector<Layout> getNeeds(const Placement &placement,
                                                   Layouts &layouts) const;

  /// Returns the share of the op's work that the busiest rank does.
  [[nodiscard]] double getShare(const Placement &placement) const;
  /// Estimates that rank's time, as the operations that a dense matrix product would do meanwhile.
  [[nodiscard]] double getPrice(const Placement &placement) const;

  // These read and write the placement as attributes of the op.
  [[nodiscard]] Placement read(Layouts &layouts) const;
  static void write(mlir::Operation *op, const Placement &placement, const Layouts &layouts);

private:
  mutable Primitive op;
  IndexRule rule;
  llvm::SmallVector<AxisMap> maps;
  Shape extents;
  llvm::SmallVector<bool> isCuttable;
  mutable std::optional<double> operations;
};

/// Returns the largest share of the work in one shard of the result axis of a map with
/// `workBefore`.
double findBusiestShare(const AxisMap &map, const Split &split);

/// Returns whether `axes` is not empty, and `layout` is a partial sum along all of them.
bool carries(const Layout &layout, llvm::ArrayRef<int64_t> axes);

} // namespace sphere
