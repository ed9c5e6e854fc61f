// K-FAC is added to a graph as ordinary model ops. This builder has the small steps that those are
// made of, for one layer and the rank that owns it.
//
// A graph has no control flow, so a failure is passed on as a probe: a tensor that is not finite
// where something failed. `ifFinite` then selects by it.

#pragma once

#include "dialect/sharding/Mesh.h"
#include "passes/kfac/Step.h"
#include "passes/training/StepBuilder.h"

namespace sphere::kfac {

/// Builds model ops for one layer.
class LayerBuilder : public StepBuilder {
public:
  LayerBuilder(mlir::func::FuncOp function, const Layer &layer);

  /// Labels the ops that follow with the layer and the phase, for `--explain` and the report.
  void startPhase(Phase phase);

  [[nodiscard]] mlir::RankedTensorType getType(llvm::ArrayRef<int64_t> shape) const;
  /// Adds an argument for a part of the layer's state, whose first axis counts the blocks. With
  /// `isAtOwner`, only the layer's owner holds it.
  mlir::BlockArgument addState(const llvm::Twine &part, llvm::ArrayRef<int64_t> shape,
                               bool isAtOwner);
  void addReport(const llvm::Twine &part, mlir::Value value);
  /// Shards `value` so that the layer's owner holds all of `axis`, and the other ranks nothing.
  mlir::Value sendToOwner(mlir::Value value, int64_t axis = 0);
  mlir::Value sendToAll(mlir::Value value);
  /// Is `sendToOwner` if the owner computes the layer's factors, and otherwise does nothing.
  mlir::Value handOver(mlir::Value value, int64_t axis);
  /// Shards `axis` of `value` as the graph shards `weightAxis` of `weight`, and no other axis.
  mlir::Value splitLike(mlir::Value value, int64_t axis, mlir::Value weight, int64_t weightAxis);

  /// One number fills the whole tensor.
  mlir::Value constant(llvm::ArrayRef<int64_t> shape, mlir::Type element,
                       llvm::ArrayRef<double> numbers);
  mlir::Value convert(mlir::Value value, mlir::Type element);

  mlir::Value reshape(mlir::Value value, llvm::ArrayRef<int64_t> shape);
  mlir::Value slice(mlir::Value value, int64_t axis, Interval range);
  mlir::Value concat(llvm::ArrayRef<mlir::Value> parts, int64_t axis);
  /// Reorders the axes, so that axis i of the result is axis `order[i]` of `value`.
  mlir::Value permute(mlir::Value value, llvm::ArrayRef<int64_t> order);
  mlir::Value broadcast(mlir::Value value, llvm::ArrayRef<int64_t> shape,
                        llvm::ArrayRef<int64_t> axes);
  /// Broadcasts `value` to the shape of `like`, along whose first axes it runs.
  mlir::Value spread(mlir::Value value, mlir::Value like);
  /// Sums over all but the first `kept` axes.
  mlir::Value sum(mlir::Value value, int64_t kept = 0);
  mlir::Value add(mlir::Value a, mlir::Value b) { return mlir::arith::AddFOp::create(*this, a, b); }
  mlir::Value multiply(mlir::Value a, mlir::Value b) {
    return mlir::arith::MulFOp::create(*this, spread(a, b), b);
  }
  mlir::Value multiply(double a, mlir::Value b) { return multiply(fill(a, b), b); }
  mlir::Value scale(double a, mlir::Value b) { return a == 1 ? b : multiply(a, b); }
  mlir::Value einsum(llvm::StringRef equation, llvm::ArrayRef<mlir::Value> operands,
                     llvm::ArrayRef<int64_t> shape);
  /// Builds the `kfac_factor` of the channels of `value` themselves, where factors are computed.
  mlir::Value multiplyChannels(mlir::Value value, int64_t axis, int64_t groups, bool areErrors);
  mlir::Value ifFinite(mlir::Value probe, mlir::Value then, mlir::Value otherwise);
  mlir::Value unpack(mlir::Value packed);

private:
  /// Returns the sharding that gives all of `axis` to the owner, or null on one rank. If the shape
  /// has no such axis, every rank holds the whole tensor.
  ShardingAttr getOwnerSharding(llvm::ArrayRef<int64_t> shape, int64_t axis);

  /// Returns the sharding that cuts only `axis`, if the rank has it.
  ShardingAttr getSharding(int64_t rank, int64_t axis, SplitAttr split);

  const Layer &layer;
  Mesh mesh;
};

} // namespace sphere::kfac
