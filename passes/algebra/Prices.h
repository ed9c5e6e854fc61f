// Prices compare two orders of the same ops. Their unit is one operation of a dense matrix product.
// They depend only on the graph and on the kind of target, so all ranks of a mesh agree on them.

#pragma once

#include "passes/algebra/Draft.h"
#include "passes/sharding/Collectives.h"

namespace sphere {

struct Price {
  /// The arithmetic, the memory traffic and the bytes of messages.
  double work = 0;
  /// What it costs to start the kernels and the messages, however small they are.
  double overhead = 0;
};

/// Prices ops on one rank.
class Prices {
public:
  explicit Prices(TargetAttr target);

  [[nodiscard]] TargetAttr getTarget() const { return target; }
  [[nodiscard]] Price get(llvm::ArrayRef<mlir::Operation *> ops) const;
  [[nodiscard]] double getStepPrice() const { return stepPrice; }

private:
  [[nodiscard]] double getWork(Primitive op) const;

  TargetAttr target;
  double stepPrice;
};

/// A module for copies of `function` or of its parts, with its target and its mesh.
mlir::OwningOpRef<mlir::ModuleOp> createScratchModule(mlir::func::FuncOp function,
                                                      TargetAttr target);

/// Prices ops on a mesh, by running the sharding passes on a copy of them. The tensors that enter
/// and leave the copy are sharded as they would be in the whole function.
class MeshPrices {
public:
  MeshPrices(mlir::func::FuncOp function, const Prices &prices);

  /// Returns the prices of the old ops and of the new ones.
  std::pair<Price, Price> compare(const Draft &draft);
  /// Takes note that the draft which was compared last is about to be committed.
  void accept(const Draft &draft);

private:
  /// How a value is sharded if it enters a trial, and if it leaves one.
  struct Ends {
    ShardingAttr entering, leaving;
  };

  static Ends findEnds(mlir::Value copy, Layouts &layouts);
  Price tryOut(llvm::ArrayRef<mlir::Operation *> ops, mlir::ValueRange results,
               mlir::ValueRange shardedLike);
  void lookPastFormulas(mlir::func::FuncOp function);

  const Prices &prices;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::Attribute sparedAxis;
  /// Those of the function's values, and those that the last trial gave to its ops.
  llvm::DenseMap<mlir::Value, Ends> shardings, tried;
};

} // namespace sphere
