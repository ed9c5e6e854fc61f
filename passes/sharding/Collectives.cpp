#include "passes/sharding/Collectives.h"

#include "dialect/analysis/Graph.h"
#include "dialect/loops/Loops.h"
#include "passes/algorithms/Roofline.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace sphere {
namespace {

bool isPlacedLegally(const ShardedOp &op, Layouts &layouts) {
  Placement placement = op.read(layouts);
  for (auto [axis, split] : llvm::enumerate(placement.result.splits))
    if (op.widen(int64_t(axis), split) != split)
      return false;
  for (auto [factor, split] : llvm::enumerate(placement.reduced.splits)) {
    FactorKind kind = op.getRule().factors[factor];
    bool isReducible =
        op.canCut(int64_t(factor)) && op.getOp().getCombiner() &&
        (kind == FactorKind::Reduced ||
         (kind == FactorKind::Window && !placement.result.splits[factor].isSharded()));
    auto isPartial = [&](int64_t axis) {
      return llvm::is_contained(placement.result.partial, axis);
    };
    if (!split.isPartition() ||
        (split.isSharded() && (!isReducible || !llvm::all_of(split.getMeshAxes(), isPartial))))
      return false;
  }
  return true;
}

} // namespace

LogicalResult verifyUnsharded(func::FuncOp function) {
  if (failed(verifyGraph(function)))
    return failure();
  for (func::FuncOp graph : listGraphs(function))
    for (Operation &op : graph.front())
      if (isa<CollectiveOp, StartOp, AssembleOp, KernelOp>(op) || function->hasAttr(kRankAttr))
        return op.emitError(
            "the graph has been sharded or fused already; start from its model ops");
  return success();
}

LogicalResult verifyPlaced(func::FuncOp function, Layouts &layouts) {
  if (failed(verifyGraph(function)))
    return failure();
  for (func::FuncOp graph : listGraphs(function))
    for (Operation &op : graph.front().without_terminator()) {
      if (isa<CollectiveOp, ReshardOp, StartOp, WaitOp, LoopOp, TableOp, arith::ConstantOp>(op))
        continue;
      if (!op.hasAttr(kShardingAttr))
        return op.emitOpError("has no sharding; run --sphere-propagate-shardings first");
      if (isa<Primitive>(op) && !isPlacedLegally(ShardedOp(&op), layouts))
        return op.emitOpError("cannot be sharded as it says");
    }
  return success();
}

LogicalResult verifyConnected(func::FuncOp function, Layouts &layouts) {
  if (failed(verifyPlaced(function, layouts)))
    return failure();
  for (func::FuncOp graph : listGraphs(function))
    for (Operation &op : graph.front()) {
      if (isa<ReshardOp>(op))
        return op.emitOpError("is not yet a collective; run --sphere-insert-collectives first");
      for (auto [operand, need] : llvm::zip(op.getOpOperands(), getNeeds(&op, layouts)))
        if (layouts.get(operand.get()) != need)
          return op.emitOpError() << "needs operand " << operand.getOperandNumber() << " as "
                                  << layouts.getAttr(need)
                                  << "; run --sphere-insert-collectives first";
    }
  return success();
}

SmallVector<Layout> getNeeds(Operation *op, Layouts &layouts) {
  using Needs = SmallVector<Layout>;
  return llvm::TypeSwitch<Operation *, Needs>(op)
      .Case([&](Primitive) {
        ShardedOp sharded(op);
        return sharded.getNeeds(sharded.read(layouts), layouts);
      })
      .Case([&](CollectiveOp collective) { return Needs{layouts.getFrom(collective.getRoute())}; })
      .Case([&](StartOp start) {
        return llvm::map_to_vector(start.getRoutes().getAsRange<RouteAttr>(),
                                   [&](RouteAttr route) { return layouts.getFrom(route); });
      })
      .Case([&](LoopOp loop) {
        Needs needs;
        for (auto [i, operand] : llvm::enumerate(loop.getOperands()))
          needs.push_back(layouts.get(loop.getOperandSharding(i), getShape(operand)));
        return needs;
      })
      .Case([&](func::ReturnOp terminator) {
        Needs needs;
        for (auto [i, result] : llvm::enumerate(terminator.getOperands()))
          needs.push_back(layouts.get(
              terminator.getParentOp().getResultAttrOfType<ShardingAttr>(i, kShardingAttr),
              getShape(result)));
        return needs;
      })
      .Default([](Operation *) { return Needs(); });
}

RouteAttr makeRoute(const Layouts &layouts, const Layout &from, const Layout &to) {
  MLIRContext *context = layouts.getMesh().getOp().getContext();
  return RouteAttr::get(context, Route(layouts.getMesh(), from, to).classify(),
                        DenseI64ArrayAttr::get(context, from.getShape()), layouts.getAttr(from),
                        layouts.getAttr(to));
}

Value bring(Layouts &layouts, Value value, const Layout &to, Operation *user) {
  const Layout &from = layouts.get(value);
  if (from == to)
    return value;
  OpBuilder builder(user);
  return CollectiveOp::create(builder, user->getLoc(), value, makeRoute(layouts, from, to),
                              /*pinned=*/false, /*batch=*/nullptr);
}

void reroute(Layouts &layouts, CollectiveOp op, Value input) {
  op.getInputMutable().assign(input);
  op.setRouteAttr(makeRoute(layouts, layouts.get(input), layouts.get(op)));
}

bool reachesSparedRanks(CollectiveOp op, Layouts &layouts) {
  const Mesh &mesh = layouts.getMesh();
  return mesh.getSparedAxis() >= 0 &&
         llvm::is_contained(
             Route(mesh, layouts.get(op.getInput()), layouts.get(op)).getCrossedAxes(),
             mesh.getSparedAxis());
}

Operation *findFirstUser(ValueRange values) {
  Operation *first = Value(values.front()).getParentBlock()->getTerminator();
  for (Value value : values)
    for (Operation *user : value.getUsers())
      if (user->isBeforeInBlock(first))
        first = user;
  return first;
}

BytePrices::BytePrices(Value tensor) {
  auto module = tensor.getParentRegion()->getParentOfType<ModuleOp>();
  if (auto target = module->getAttrOfType<TargetAttr>(kTargetAttr); target && target.isCuda()) {
    Roofline roofline(target);
    network = roofline.toPrice(roofline.timeMessages(1e9)) / 1e9;
    // What is stored is also read again.
    stored = roofline.toPrice(roofline.timeTraffic(2));
  }
}

double priceMessages(const Route &route, Value tensor) {
  return BytePrices(tensor).network * double(route.countMostReceived()) *
         double(getElementBytes(getElementType(tensor)));
}

double priceCollective(const Mesh &mesh, const Layout &from, const Layout &to, Value tensor,
                       bool isStored) {
  Route route(mesh, from, to);
  if (!route.isPossible())
    return HUGE_VAL;
  double messages = priceMessages(route, tensor);
  int64_t stored = to.countLargestShard() + (isStored ? 0 : from.countLargestShard());
  return messages == 0 ? 0
                       : messages + BytePrices(tensor).stored * double(stored) *
                                        double(getElementBytes(getElementType(tensor)));
}

std::optional<Layout> uniteNeeds(const Mesh &mesh, const Layout &from, const Layout &a,
                                 const Layout &b) {
  if (a == b)
    return a;
  if (!a.hasMeshAxesOf(b))
    return std::nullopt;
  Layout both = a.unite(b);
  auto count = [&](const Layout &to) { return Route(mesh, from, to).countMostReceived(); };
  return count(both) <= count(a) + count(b) ? std::optional(both) : std::nullopt;
}

ProgramPrice priceProgram(func::FuncOp function) {
  Layouts layouts(function);
  double whole = 0;
  double busiest = 0;
  double communication = 0;
  for (Operation &op : function.getBody().front()) {
    if (auto collective = dyn_cast<CollectiveOp>(op)) {
      Value input = collective.getInput();
      const Layout &from = layouts.get(input);
      const Layout &to = layouts.get(collective);
      // The interior of a shard is read in place, so a halo copies next to nothing.
      communication +=
          collective.getRoute().getKind() == Collective::Halo
              ? priceMessages(Route(layouts.getMesh(), from, to), input)
              : priceCollective(layouts.getMesh(), from, to, input, isa<BlockArgument>(input));
    } else if (auto primitive = dyn_cast<Primitive>(op)) {
      ShardedOp sharded(&op);
      double operations = primitive.countOperations();
      whole += operations;
      busiest += operations * sharded.getShare(sharded.read(layouts));
    }
  }
  return {whole > 0 ? busiest / whole : 1, communication};
}

} // namespace sphere
