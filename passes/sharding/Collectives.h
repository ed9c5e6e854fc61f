// What the sharding passes share. Prices are in the operations that a dense matrix product would do
// in the same time.

#pragma once

#include "passes/sharding/Placement.h"

#include "mlir/IR/Builders.h"

namespace sphere {

// The passes, for a verified function on several ranks.
void propagateShardings(mlir::func::FuncOp function);
void insertCollectives(mlir::func::FuncOp function);
void optimiseCollectives(mlir::func::FuncOp function);

// Their larger steps.
/// Moves `root` ahead of the ops that produce its operand, if that is cheaper.
void hoistCollective(CollectiveOp root, Layouts &layouts);
void batchCollectives(mlir::Block &body, Layouts &layouts);
/// Splits the ops after a halo into an interior and edges, where that pays.
void splitInterior(CollectiveOp halo, Layouts &layouts);

/// Refuses a function that has been through the sharding passes already.
mlir::LogicalResult verifyUnsharded(mlir::func::FuncOp function);
/// Checks that a function has only primitives, each with a placement that it can have.
mlir::LogicalResult verifyPlaced(mlir::func::FuncOp function, Layouts &layouts);
/// The same, and that each value is sharded as its users need it.
mlir::LogicalResult verifyConnected(mlir::func::FuncOp function, Layouts &layouts);

/// The layouts that the operands of a primitive, a collective or the return must have.
llvm::SmallVector<Layout> getNeeds(mlir::Operation *op, Layouts &layouts);

RouteAttr makeRoute(const Layouts &layouts, const Layout &from, const Layout &to);
/// `value` in the layout `to`: itself, or a new collective in front of `user`.
mlir::Value bring(Layouts &layouts, mlir::Value value, const Layout &to, mlir::Operation *user);
/// Makes `op` take `input`, from the layout that this has.
void reroute(Layouts &layouts, CollectiveOp op, mlir::Value input);

/// Spared ranks may be late, so their messages do not travel with those that the others need soon.
bool reachesSparedRanks(CollectiveOp op, Layouts &layouts);

/// The first op of the block that uses one of `values`, or else its terminator.
mlir::Operation *findFirstUser(mlir::ValueRange values);

/// A core does 80 GFLOP/s, against 2 GB/s over the network and 8 GB/s to or from its memory.
inline constexpr double kNetworkBytePrice = 40;
inline constexpr double kStoredBytePrice = 10;

/// The time that the busiest rank spends receiving.
double priceMessages(const Route &route, mlir::Value tensor);
/// The same with the copies, for a tensor that is or is not in memory anyway. Infinite if there is
/// no such route.
double priceCollective(const Mesh &mesh, const Layout &from, const Layout &to, mlir::Value tensor,
                       bool isStored);
/// What covers two needs of a tensor in the layout `from`, if that sends no more than both do.
std::optional<Layout> uniteNeeds(const Mesh &mesh, const Layout &from, const Layout &a,
                                 const Layout &b);

struct ProgramPrice {
  /// Of the busiest rank.
  double shareOfWork;
  double communication;
};

ProgramPrice priceProgram(mlir::func::FuncOp function);

} // namespace sphere
