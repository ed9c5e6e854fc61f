// A placement says which part of an op each rank computes. What it needs of the operands follows.

#pragma once

#include "dialect/sharding/Route.h"

namespace sphere {

struct Placement {
  bool operator==(const Placement &) const = default;

  [[nodiscard]] bool reducesAcrossRanks() const {
    return llvm::any_of(reduced.splits, [](const Split &split) { return split.isSharded(); });
  }
  /// The partial mesh axes of the result that come from operands.
  [[nodiscard]] Shape getCarriedAxes() const;

  Layout result;
  /// One split for each factor of the index rule. Only those that the op reduces are sharded.
  Layout reduced;
};

/// A primitive, as the sharding passes see it.
class ShardedOp {
public:
  explicit ShardedOp(mlir::Operation *op);

  [[nodiscard]] Primitive getOp() const { return op; }
  [[nodiscard]] const IndexRule &getRule() const { return rule; }
  [[nodiscard]] llvm::ArrayRef<AxisMap> getMaps() const { return maps; }
  /// Null if the index rule holds for that axis.
  [[nodiscard]] const AxisMap *findMap(size_t operand, int64_t axis) const;
  /// The axis of the result that a cut of an operand's axis becomes, if there is one.
  [[nodiscard]] std::optional<int64_t> findResultAxis(size_t operand, int64_t axis) const;
  [[nodiscard]] bool canCut(int64_t factor) const { return isCuttable[factor]; }
  /// Whether ranks combine their results along this axis of the result, or along any.
  [[nodiscard]] bool scatters(std::optional<int64_t> axis = std::nullopt) const {
    return llvm::any_of(maps, [&](const AxisMap &map) {
      return map.scatters && axis.value_or(map.resultAxis) == map.resultAxis;
    });
  }
  /// The smallest split around `wanted` of an axis of the result that the op can compute.
  [[nodiscard]] std::optional<Split> widen(int64_t axis, const Split &wanted) const;

  /// Of an axis of the result, into shards of equal work.
  [[nodiscard]] Split splitFairly(const Mesh &mesh, int64_t axis, const Shape &meshAxes) const;

  /// Every rank computes everything.
  [[nodiscard]] Placement replicate() const;
  /// Computes at least `wanted`, and reduces nothing across ranks.
  [[nodiscard]] std::optional<Placement> placeFor(const Layout &wanted) const;

  /// `current` are the layouts that the operands have: they tell which are partial sums.
  [[nodiscard]] llvm::SmallVector<Layout> getNeeds(const Placement &placement,
                                                   llvm::ArrayRef<const Layout *> current) const;
  /// The same for the operands as they are in the IR.
  [[nodiscard]] llvm::SmallVector<Layout> getNeeds(const Placement &placement,
                                                   Layouts &layouts) const;

  /// The share of the op's work that the busiest rank does.
  [[nodiscard]] double getShare(const Placement &placement) const;
  /// That rank's time, in the operations that a dense matrix product would do meanwhile.
  [[nodiscard]] double getPrice(const Placement &placement) const;

  // The placement as attributes of the op.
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

/// Whether `layout` is a partial sum along all of `axes`, of which there are some.
bool carries(const Layout &layout, llvm::ArrayRef<int64_t> axes);

} // namespace sphere
