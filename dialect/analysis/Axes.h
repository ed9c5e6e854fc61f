// Follows the axes of a graph's values through its model ops. Axes that some op pairs, entry by
// entry, are one family, and an op with a grid says what the families of its fields are. Each axis
// also has its origins, which only flow forward: they say which labels still apply to it.

#pragma once

#include "dialect/ir/Dialect.h"
#include "runtime/AxisTrace.h"

#include "llvm/ADT/BitVector.h"

namespace sphere {

class AxisAnalysis {
public:
  /// An attribute of an op that holds a rectangular grid, and the family of its columns.
  struct GridUse {
    [[nodiscard]] tables::Grid getGrid() const {
      return op->getAttrOfType<GridAttr>(name).getValue();
    }

    mlir::Operation *op;
    llvm::StringRef name;
    unsigned columns;
  };

  /// With `warns`, it reports the ops at which two grids of one shape meet.
  explicit AxisAnalysis(mlir::func::FuncOp function, bool warns = false);

  AxisTrace summarise();
  [[nodiscard]] unsigned countFamilies() const { return families.size(); }
  [[nodiscard]] llvm::ArrayRef<GridUse> listGridUses() const { return gridUses; }
  /// The family of the last axis of `value`, if it has one.
  std::optional<unsigned> findColumns(mlir::Value value);

private:
  /// An axis that a reshape has joined from several has a factor for each.
  struct Factor {
    int64_t extent;
    /// A constant has none, so that its users are not paired through it.
    std::optional<unsigned> family{};
    /// Indices into `origins`.
    llvm::SmallVector<unsigned, 2> origins{};
  };
  using Axis = llvm::SmallVector<Factor, 1>;
  using Axes = llvm::SmallVector<Axis, 4>;

  /// What an op takes an axis for.
  struct Mark {
    AxisRole role;
    GridAttr grid;
    mlir::Operation *op;
  };
  struct Family {
    unsigned leader;
    llvm::SmallVector<unsigned, 2> origins;
    llvm::SmallVector<Mark, 1> marks{};
  };
  struct Traced {
    Axes axes;
    llvm::SmallVector<unsigned, 2> dropped{};
    llvm::BitVector inputs{};
  };

  // In Axes.cpp: the algebra of axes.
  static Axes makeFree(llvm::ArrayRef<int64_t> shape);
  Factor makeFactor(int64_t extent, llvm::ArrayRef<AxisTrace::Origin> made);
  /// An axis that the current op makes.
  Axis makeAxis(int64_t extent, AxisRole role, GridAttr grid = {});
  unsigned findLeader(unsigned family);
  void addMark(unsigned family, const Mark &mark);
  /// Pairs two axes of one extent, and leaves in `into` the axis of their combination.
  void pair(Axis &into, const Axis &other);
  void pair(llvm::MutableArrayRef<Axis> into, llvm::ArrayRef<Axis> others);
  Axis select(const Axis &axis, const IndexRuns &runs, bool isPart = false);
  Axis join(llvm::ArrayRef<Axis> parts);
  /// Adds the origins of the axes of one entry that vanish to `dropped`.
  Axes reshape(Axes axes, llvm::ArrayRef<int64_t> shape, llvm::SmallVectorImpl<unsigned> &dropped);

  // In AxisRules.cpp: what each op does to them.
  void follow(mlir::Block &block);
  void follow(LoopOp loop);
  Axes findAxes(mlir::Operation *op, Traced &result);
  Axes findAxesOnGrids(mlir::Operation *op);
  Axes makeGridAxes(llvm::StringRef attribute);
  /// Takes the last axes of `value` to be `expected`, and returns those before them.
  Axes require(mlir::Value value, Axes expected);
  /// The axes of the result of an op that labels those of its operands as an einsum does.
  Axes pairByLabels(llvm::ArrayRef<mlir::Value> operands, llvm::ArrayRef<Shape> labels);
  Axes getAxes(mlir::Value value) { return values[value].axes; }

  mlir::func::FuncOp function;
  bool warns;
  /// The op that is being followed, and the last one that was warned of.
  mlir::Operation *current = nullptr;
  mlir::Operation *warned = nullptr;
  std::vector<AxisTrace::Source> sources;
  /// The sources that ops have made, by their role, extent and grid.
  llvm::DenseMap<std::tuple<unsigned, int64_t, mlir::Attribute>, int64_t> madeSources;
  std::vector<AxisTrace::Origin> origins;
  std::map<AxisTrace::Origin, unsigned> originIndices;
  std::vector<Family> families;
  llvm::DenseMap<mlir::Value, Traced> values;
  std::vector<GridUse> gridUses;
  bool showsLongitudes = false;
};

} // namespace sphere
