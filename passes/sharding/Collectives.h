// The sharding passes give each primitive a placement, insert a collective wherever a value is not
// where its user needs it, and then make those collectives cheaper. This file has what they share.
//
// They compare choices by price, which is an estimate of time. Its unit is one operation of a dense
// matrix product.

#pragma once

#include "passes/sharding/Placement.h"

#include "mlir/IR/Builders.h"

namespace sphere {

// These run the passes of the same names, on a verified function for several ranks.
void propagateShardings(mlir::func::FuncOp function);
void insertCollectives(mlir::func::FuncOp function);
void optimiseCollectives(mlir::func::FuncOp function);

// The next five are the larger steps of the sharding passes.

/// Places the body of `loop`, whose operands have the given layouts, and gives it its shardings.
void shardLoop(LoopOp loop, llvm::ArrayRef<const Layout *> operands);
/// Moves `root` ahead of the ops that produce its operand, if that is cheaper.
void hoistCollective(CollectiveOp root, Layouts &layouts);
/// Lets small collectives, and neighbouring transposes, share their messages if they can.
void batchCollectives(mlir::Block &body, Layouts &layouts);
/// Splits the ops after a halo into an interior and edges, where that pays.
void splitInterior(CollectiveOp halo, Layouts &layouts);
/// Splits an all-to-all and the ops after it into `askedCount` chunks, or with 0 into as many as
/// pay. Each chunk gets a batch of its own, counted from `nextBatch`.
void splitIntoChunks(CollectiveOp op, Layouts &layouts, TargetAttr target, int64_t askedCount,
                     int64_t &nextBatch);

/// Refuses a function that has been through the sharding passes already.
mlir::LogicalResult verifyUnsharded(mlir::func::FuncOp function);
/// Checks that a function has only primitives, and that each has a legal placement.
mlir::LogicalResult verifyPlaced(mlir::func::FuncOp function, Layouts &layouts);
/// Checks the same, and also that each value is sharded as its users need it.
mlir::LogicalResult verifyConnected(mlir::func::FuncOp function, Layouts &layouts);

/// Returns the layouts that the operands of a primitive, a collective, a loop or the return must
/// have.
llvm::SmallVector<Layout> getNeeds(mlir::Operation *op, Layouts &layouts);

/// Returns the layout in which a trip gets the operand `index` of `loop`, if that has `given`.
Layout getLayoutInTrip(LoopOp loop, unsigned index, const Layout &given);

RouteAttr makeRoute(const Layouts &layouts, const Layout &from, const Layout &to);
/// Returns `value` in the layout `to`. If it has another, this adds a collective in front of
/// `user`.
mlir::Value bring(Layouts &layouts, mlir::Value value, const Layout &to, mlir::Operation *user);
/// Makes `op` take `input`, and changes its route to start from the layout of `input`.
void reroute(Layouts &layouts, CollectiveOp op, mlir::Value input);

/// Returns whether `op` involves the spared ranks, which do nothing but K-FAC. Those may be late,
/// so their messages must not travel with the ones that other ranks need soon.
bool reachesSparedRanks(CollectiveOp op, Layouts &layouts);

/// Returns the first op of the block that uses one of `values`, or else the block's terminator.
mlir::Operation *findFirstUser(mlir::ValueRange values);

/// Holds the prices of a byte that goes over the network, and of one that goes to or from memory.
struct BytePrices {
  /// Finds them for the target of the module around `tensor`.
  explicit BytePrices(mlir::Value tensor);

  // These assume a core that computes 80 GFLOP/s, and moves 2 GB/s and 8 GB/s.
  double network = 40;
  double stored = 10;
};

/// Prices the time that the busiest rank spends receiving.
double priceMessages(const Route &route, mlir::Value tensor);
/// Prices the messages and also the copies. `isStored` says whether the tensor would be in memory
/// even without the collective. The price is infinite if no route leads from `from` to `to`.
double priceCollective(const Mesh &mesh, const Layout &from, const Layout &to, mlir::Value tensor,
                       bool isStored);
/// Returns one layout that covers both `a` and `b`, if bringing a tensor there from `from` sends no
/// more than bringing it to each of them.
std::optional<Layout> uniteNeeds(const Mesh &mesh, const Layout &from, const Layout &a,
                                 const Layout &b);

struct ProgramPrice {
  /// This is the share of all operations that the busiest rank does.
  double shareOfWork;
  double communication;
};

ProgramPrice priceProgram(mlir::func::FuncOp function);

} // namespace sphere
