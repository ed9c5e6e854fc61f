// The operands of a loop, the arguments of its body and the results of both must stay in step, and
// an op cannot gain or lose results. So passes build and change a loop as a draft, and then finish
// it.

#pragma once

#include "passes/PrimitiveBuilder.h"

namespace sphere {

/// The body of a draft may use the values around the loop as they are. `finish` shares those.
class LoopDraft {
public:
  /// `outer` is an operand or a result of the loop, and `inner` an argument of its body.
  struct Port {
    mlir::Value outer;
    mlir::BlockArgument inner;
    /// Of the value in the body. It is null before the sharding passes, and in a rank's program.
    ShardingAttr sharding;
  };

  /// Starts an empty loop where `builder` stands.
  LoopDraft(mlir::ImplicitLocOpBuilder &builder, int64_t trips);
  /// Takes a loop apart. It stays where it is, and is invalid until `finish` replaces it.
  explicit LoopDraft(LoopOp loop);

  [[nodiscard]] LoopOp getOp() const { return op; }
  [[nodiscard]] mlir::Block &getBody() const { return getOp().getGraph().front(); }
  /// Builds at the end of the body.
  [[nodiscard]] PrimitiveBuilder atEnd() const { return PrimitiveBuilder(&getBody().back()); }

  // These three return the body's new argument. A carried value stays as it is until `setYielded`.
  mlir::Value carry(mlir::Value initial);
  mlir::Value scan(mlir::Value whole);
  mlir::Value share(mlir::Value value);
  /// Returns the number of the new result, which holds while no carried value is added.
  unsigned stack(mlir::Value entry);

  [[nodiscard]] llvm::ArrayRef<Port> getCarried() const { return carried; }
  [[nodiscard]] llvm::ArrayRef<Port> getScanned() const { return scanned; }
  /// Results are numbered as the loop's: the carried ones, and then the stacked ones.
  [[nodiscard]] unsigned countResults() const { return results.size(); }
  [[nodiscard]] mlir::Value getYielded(unsigned result) const {
    return getBody().back().getOperand(result);
  }
  void setYielded(unsigned result, mlir::Value value) {
    getBody().back().setOperand(result, value);
  }
  /// Returns the value that a result will replace, or null if it is new.
  [[nodiscard]] mlir::Value getReplaced(unsigned result) const { return results[result].outer; }
  void setReplaced(unsigned result, mlir::Value value) { results[result].outer = value; }
  /// The result, and the argument of a carried one, must have lost their uses by `finish`.
  void drop(unsigned result);

  /// Returns the new op. It has no scanned or shared operands that its body does not use.
  LoopOp finish();

private:
  mlir::BlockArgument addArgument(mlir::Type type);
  void shareOuterValues();

  LoopOp op;
  llvm::SmallVector<Port> carried, scanned, shared, results;
  bool isSharded = false;
};

/// Returns whether the sharding passes have placed the ops of `loop`, for all ranks.
bool hasShardings(LoopOp loop);

} // namespace sphere
