// A layout is a sharding with everything written out: for each axis of a tensor, the indices that
// each shard holds. A rank holds the product of its sets, stored densely in increasing order.
//
// Users' shardings are partitions. The compiler's may also overlap or leave gaps: with 9 rings on
// two ranks, [0, 5) and [5, 9) become [0, 7) and [3, 9) in front of a stencil that reaches two
// rings. A halo whose width differs from ring to ring is stored as whole rings, of which only some
// patches hold values.

#pragma once

#include "dialect/sharding/Mesh.h"

#include <map>

namespace sphere {

/// The boundaries of the default split: the first `extent % shards` shards have one index more.
Shape getEvenBoundaries(int64_t extent, int64_t shards);

/// The shape of the tensor that stores these indices of each axis.
inline Shape getSizes(llvm::ArrayRef<IndexSet> held) {
  return llvm::map_to_vector(held, [](const IndexSet &set) { return set.size(); });
}

/// One axis of a layout. Copies are cheap.
class Split {
public:
  /// Every rank holds all of it.
  explicit Split(int64_t extent) : Split(extent, {}, {IndexSet(0, extent)}) {}
  Split(int64_t extent, Shape meshAxes, std::vector<IndexSet> shards);
  static Split at(Shape meshAxes, llvm::ArrayRef<int64_t> boundaries);
  static Split evenly(const Mesh &mesh, Shape meshAxes, int64_t extent);
  /// Gives each shard about the same work. `workBefore` has that before each index, and then all.
  static Split byWork(const Mesh &mesh, Shape meshAxes, llvm::ArrayRef<double> workBefore);

  bool operator==(const Split &other) const;

  [[nodiscard]] int64_t getExtent() const { return extent; }
  /// None of them has size 1.
  [[nodiscard]] const Shape &getMeshAxes() const { return meshAxes; }
  [[nodiscard]] bool isSharded() const { return !meshAxes.empty(); }
  [[nodiscard]] llvm::ArrayRef<IndexSet> getShards() const { return shards->sets; }
  [[nodiscard]] const IndexSet &getHeld(const Mesh &mesh, int64_t rank) const {
    return shards->sets[mesh.getShard(meshAxes, rank)];
  }
  [[nodiscard]] int64_t getLargestSize() const { return shards->largestSize; }
  /// Whether the shards follow each other, and cover the axis once.
  [[nodiscard]] bool isPartition() const { return !shards->boundaries.empty(); }
  /// Of a partition.
  [[nodiscard]] llvm::ArrayRef<int64_t> getBoundaries() const { return shards->boundaries; }

  /// The split of an axis of `newExtent` in which each shard is `change` of ours.
  [[nodiscard]] Split map(int64_t newExtent,
                          llvm::function_ref<IndexSet(const IndexSet &)> change) const;

private:
  struct Shards {
    std::vector<IndexSet> sets;
    Shape boundaries;
    int64_t largestSize = 0;
  };

  int64_t extent;
  Shape meshAxes;
  std::shared_ptr<const Shards> shards;
};

struct Layout {
  /// Every rank holds everything.
  static Layout replicate(llvm::ArrayRef<int64_t> shape);

  bool operator==(const Layout &) const = default;

  [[nodiscard]] Shape getShape() const;
  [[nodiscard]] llvm::SmallVector<IndexSet> getHeld(const Mesh &mesh, int64_t rank) const;
  /// The parts of that which hold values.
  [[nodiscard]] llvm::SmallVector<llvm::SmallVector<IndexSet>, 1> listBlocks(const Mesh &mesh,
                                                                             int64_t rank) const;
  [[nodiscard]] int64_t countLargestShard() const;
  [[nodiscard]] bool isPartition() const;
  /// Whether some axis is split over `meshAxis`.
  [[nodiscard]] bool splitsOver(int64_t meshAxis) const;
  /// Whether each axis is split over the same mesh axes as in `other`, with the same partial ones.
  [[nodiscard]] bool hasMeshAxesOf(const Layout &other) const;
  /// What either holds, without patches. They have the same mesh axes.
  [[nodiscard]] Layout unite(const Layout &other) const;
  /// The same with the partial results combined.
  [[nodiscard]] Layout withoutPartial() const { return {.splits = splits, .patches = patches}; }

  llvm::SmallVector<Split> splits;
  /// The mesh axes along which ranks hold terms of the tensor, in increasing order.
  Shape partial{};
  Reduction reduction = Reduction::Sum;
  /// Unless this is empty, it has a list for each pair of shards of the last two axes, in row-major
  /// order. The elements outside those patches are undefined.
  std::vector<std::vector<Patch>> patches{};
};

/// Converts between the shardings of a verified function and layouts.
class Layouts {
public:
  explicit Layouts(mlir::func::FuncOp function) : function(function), mesh(Mesh::of(function)) {}

  [[nodiscard]] const Mesh &getMesh() const { return mesh; }
  [[nodiscard]] bool isSerial() const { return mesh.getRankCount() == 1; }

  /// Without a sharding, it is replicated.
  const Layout &get(ShardingAttr sharding, llvm::ArrayRef<int64_t> shape);
  /// Of an argument, or of a result of an op whose sharding is known.
  const Layout &get(mlir::Value value) { return get(getSharding(value), getShape(value)); }
  const Layout &getFrom(RouteAttr route) { return get(route.getFrom(), route.getShape()); }
  const Layout &getTo(RouteAttr route) { return get(route.getTo(), route.getShape()); }

  /// Equal layouts give the same attribute.
  [[nodiscard]] ShardingAttr getAttr(const Layout &layout) const;

  /// Null if `value` has none.
  static ShardingAttr getSharding(mlir::Value value);

private:
  [[nodiscard]] Shape findAxes(llvm::ArrayRef<mlir::StringAttr> names) const;

  mlir::func::FuncOp function;
  Mesh mesh;
  std::map<std::pair<const void *, Shape>, Layout> known;
};

} // namespace sphere
