// Writes the prologues and epilogues of a kernel: the code that computes some elements of a value
// from the kernel's operands, and that takes some elements of the anchor's result to memory. The
// elements go together, so that neighbours share wide accesses and branches.

#pragma once

#include "codegen/cuda/Spec.h"

namespace sphere::cuda {

using Points = llvm::SmallVector<Point, 4>;
using Names = llvm::SmallVector<std::string, 4>;

/// One function of the spec.
class Elements : public Function {
public:
  explicit Elements(Spec &spec) : spec(spec) {}

  Names read(mlir::Value value, llvm::ArrayRef<Point> points);
  /// The region of a map or a reduction at points of its domain.
  template <typename Op> Names readRegion(Op op, llvm::ArrayRef<Point> points) {
    return evaluate(op.getBody(), op.getInputs(), op.getOperandAxes(), points, {}, {});
  }
  /// An op is an `ElementSource` if it has an overload here.
  Names readOp(MapOp op, llvm::ArrayRef<Point> points) { return readRegion(op, points); }
  Names readOp(ConcatOp op, llvm::ArrayRef<Point> points) {
    return readParts(op, op.getInputs(), 0, points);
  }
  Names readOp(ReshapeOp op, llvm::ArrayRef<Point> points) {
    return read(op.getInput(), reshape(points, op, op.getInput()));
  }
  Names readOp(GatherOp op, llvm::ArrayRef<Point> points);
  Names readOp(UnfoldOp op, llvm::ArrayRef<Point> points);
  Names readOp(ContractOp op, llvm::ArrayRef<Point> points);

  void store(unsigned result, llvm::ArrayRef<Point> points, const Names &names);
  /// Takes elements of `value` through the ops after it, and stores all results on the way.
  void write(mlir::Value value, llvm::ArrayRef<Point> points, const Names &names);

  // A template passes or gets one value for each point, in the array `values`.
  static Names nameValues(size_t count);
  void assignValues(const Names &names);
  void finish(const std::string &name, const std::string &lastParameter);

  // These end the function, with a last parameter that holds one value for each point.
  void giveValues(const std::string &name, const Names &names);
  void takeValues(const std::string &name, mlir::Value value, llvm::ArrayRef<Point> points);

  /// How far apart two elements of `value` lie in the largest tensor that they come from.
  static int64_t findDistance(Spec &spec, mlir::Value value, const Point &a, const Point &b);

private:
  using Reader = llvm::function_ref<Names(llvm::ArrayRef<Point>)>;
  using Condition = llvm::function_ref<std::string(const Point &)>;

  Names load(const Spec::Buffer &buffer, llvm::ArrayRef<Index> offsets);

  Names choose(mlir::Type element, llvm::ArrayRef<Point> points, Condition condition, Reader ifTrue,
               Reader ifFalse);
  /// `known` has the values `knownNames`, and is not read.
  Names evaluate(mlir::Region &region, mlir::ValueRange operands, mlir::ArrayAttr axes,
                 llvm::ArrayRef<Point> points, mlir::Value known, const Names &knownNames);
  Names readParts(ConcatOp op, mlir::ValueRange parts, int64_t first, llvm::ArrayRef<Point> points);
  Names readRuns(GatherOp op, llvm::ArrayRef<IndexRun> runs, int64_t first,
                 llvm::ArrayRef<Point> points);
  Names readListed(GatherOp op, llvm::ArrayRef<Point> points);

  Names readFill(GatherOp op, size_t count);
  void writeThrough(mlir::OpOperand &use, llvm::ArrayRef<Point> points, const Names &names);
  void writeGathered(GatherOp op, llvm::ArrayRef<Point> points, const Names &names);
  Points reshape(llvm::ArrayRef<Point> points, mlir::Value from, mlir::Value to);
  /// What `runs`, of which the first begins at `first`, hold at `position`.
  Index follow(llvm::ArrayRef<IndexRun> runs, int64_t first, const Index &position, int64_t extent);

  Spec &spec;
  /// The size of the largest operand read so far, and where.
  int64_t probedCount = 0;
  Index probedOffset;
};

/// The entries of `point` at `axes`.
Point pick(llvm::ArrayRef<Index> point, llvm::ArrayRef<int64_t> axes);

} // namespace sphere::cuda

#include "codegen/Emission.h.inc"
