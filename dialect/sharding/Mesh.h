#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// Internal: on a function, the mesh axis whose last ranks are spared. They get nothing of an axis
/// that is split evenly, since they have other work.
inline constexpr llvm::StringLiteral kSparedAttr = "sphere.spared";

/// Ranks in row-major order along named axes. Elsewhere an axis is known by its position.
class Mesh {
public:
  /// The mesh that the shardings of `function` name, or else the module's only one, or else a
  /// single rank.
  static Mesh of(mlir::func::FuncOp function);
  explicit Mesh(MeshOp op);

  /// Null if the module has no mesh.
  [[nodiscard]] MeshOp getOp() const { return op; }
  [[nodiscard]] int64_t getAxisCount() const { return std::ssize(sizes); }
  [[nodiscard]] mlir::StringAttr getName(int64_t axis) const { return names[axis]; }
  [[nodiscard]] std::optional<int64_t> findAxis(llvm::StringRef name) const;
  [[nodiscard]] int64_t getRankCount() const { return mlir::ShapedType::getNumElements(sizes); }
  /// For example "polar=3, azimuth=2".
  [[nodiscard]] std::string describe() const;

  /// `axes` number their shards in row-major order, as listed.
  [[nodiscard]] int64_t countShards(llvm::ArrayRef<int64_t> axes) const;
  [[nodiscard]] int64_t getShard(llvm::ArrayRef<int64_t> axes, int64_t rank) const;
  /// The rank that has `shard` of `axes`, and the coordinates of `rank` on the others.
  [[nodiscard]] int64_t moveTo(int64_t rank, llvm::ArrayRef<int64_t> axes, int64_t shard) const;

  /// -1 if no rank is spared.
  [[nodiscard]] int64_t getSparedAxis() const { return sparedAxis; }
  /// Those that are not on spared ranks.
  [[nodiscard]] int64_t countWorkingShards(llvm::ArrayRef<int64_t> axes) const;
  /// Turns boundaries between the working shards into those between all.
  [[nodiscard]] Shape addSparedShards(llvm::ArrayRef<int64_t> axes,
                                      llvm::ArrayRef<int64_t> boundaries) const;

private:
  MeshOp op;
  llvm::ArrayRef<mlir::StringAttr> names;
  llvm::ArrayRef<int64_t> sizes;
  Shape strides;
  int64_t sparedAxis = -1;
};

/// Gives some axes of the mesh of `function` other sizes, written as "polar=3,azimuth=2".
mlir::LogicalResult resizeMesh(mlir::func::FuncOp function, llvm::StringRef sizes);

} // namespace sphere
