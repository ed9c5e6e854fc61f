#pragma once

#include "dialect/sharding/Mesh.h"
#include "passes/kfac/Step.h"
#include "passes/training/StepBuilder.h"

namespace sphere::kfac {

/// Builds model ops for one layer. A *probe* is a tensor that is not finite where something failed.
class LayerBuilder : public StepBuilder {
public:
  LayerBuilder(mlir::func::FuncOp function, const Layer &layer);

  void startPhase(Phase phase);

  [[nodiscard]] mlir::RankedTensorType getType(llvm::ArrayRef<int64_t> shape) const;
  /// Its first axis has the groups.
  mlir::BlockArgument addState(const llvm::Twine &part, llvm::ArrayRef<int64_t> shape,
                               bool isAtOwner);
  void addReport(const llvm::Twine &part, mlir::Value value);
  /// Pins all of `axis` to the layer's owner.
  mlir::Value sendToOwner(mlir::Value value, int64_t axis = 0);
  mlir::Value sendToAll(mlir::Value value);

  mlir::Value reshape(mlir::Value value, llvm::ArrayRef<int64_t> shape);
  /// `value` runs along the first axes of `like`.
  mlir::Value spread(mlir::Value value, mlir::Value like);
  /// Over all but the first `kept` axes.
  mlir::Value sum(mlir::Value value, int64_t kept = 0);
  mlir::Value add(mlir::Value a, mlir::Value b) { return mlir::arith::AddFOp::create(*this, a, b); }
  mlir::Value multiply(mlir::Value a, mlir::Value b) {
    return mlir::arith::MulFOp::create(*this, spread(a, b), b);
  }
  mlir::Value multiply(double a, mlir::Value b) { return multiply(fill(a, b), b); }
  mlir::Value ifFinite(mlir::Value probe, mlir::Value then, mlir::Value otherwise);
  mlir::Value unpack(mlir::Value packed);

private:
  /// Null on one rank. With no such axis, every rank has all.
  ShardingAttr getOwnerSharding(llvm::ArrayRef<int64_t> shape, int64_t axis);

  const Layer &layer;
  Mesh mesh;
};

} // namespace sphere::kfac
