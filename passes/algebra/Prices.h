// Prices compare two orders of the same ops. Their unit is one operation of a dense matrix product.
// They depend only on the graph and on the kind of target, so all ranks of a mesh agree on them.

#pragma once

#include "dialect/loops/Loops.h"
#include "passes/algebra/Draft.h"
#include "passes/sharding/Collectives.h"

namespace sphere {

struct Price {
  /// The arithmetic, the memory traffic and the bytes of messages.
  double work = 0;
  /// What it costs to start the kernels and the messages, however small they are.
  double overhead = 0;
};

/// Prices ops on one rank. In a loop, a price is that of one trip.
class Prices {
public:
  explicit Prices(TargetAttr target);
  Prices(LoopOp loop, const Prices &outer);

  [[nodiscard]] TargetAttr getTarget() const { return target; }
  [[nodiscard]] Price get(llvm::ArrayRef<mlir::Operation *> ops) const;
  [[nodiscard]] double getStepPrice() const { return stepPrice; }

  /// Returns in what share of the trips `value` is computed. What does not change will be hoisted.
  [[nodiscard]] double getShare(mlir::Value value) const { return shares.lookup_or(value, 1); }
  void setShare(mlir::Value value, double share) { shares[value] = share; }
  /// Finds the share of a new op from those of its operands.
  void follow(mlir::Operation *op);

private:
  [[nodiscard]] double getWork(Primitive op) const;

  TargetAttr target;
  double stepPrice;
  /// The share of what is computed once in the whole graph.
  double leastShare = 1;
  llvm::DenseMap<mlir::Value, double> shares;
};

/// A module for copies of `function` or of its parts, with its target and its mesh.
mlir::OwningOpRef<mlir::ModuleOp> createScratchModule(mlir::func::FuncOp function,
                                                      TargetAttr target);

/// Prices ops on a mesh, by running the sharding passes on a copy of them. The tensors that enter
/// and leave the copy are sharded as they would be in the whole function.
class MeshPrices {
public:
  /// For the body of a loop, `outer` has the prices of the graph around it.
  MeshPrices(mlir::func::FuncOp function, Prices &prices, const MeshPrices *outer);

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
  void shardArguments(LoopOp loop, mlir::func::FuncOp body) const;
  Price tryOut(llvm::ArrayRef<mlir::Operation *> ops, mlir::ValueRange results,
               mlir::ValueRange shardedLike);
  void lookPastFormulas(mlir::func::FuncOp function);

  Prices &prices;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::Attribute sparedAxis;
  /// Those of the function's values, and those that the last trial gave to its ops.
  llvm::DenseMap<mlir::Value, Ends> shardings, tried;
};

} // namespace sphere
