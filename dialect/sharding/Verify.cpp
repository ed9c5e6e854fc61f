#include "dialect/sharding/Verify.h"

#include "dialect/loops/Loops.h"
#include "dialect/sharding/Route.h"
#include "runtime/Spelling.h"

using namespace mlir;

namespace sphere {
namespace {

class ShardingCheck {
public:
  ShardingCheck(const Mesh &mesh, Location location) : mesh(mesh), location(location) {}

  LogicalResult run(ShardingAttr sharding, ArrayRef<int64_t> shape) && {
    MeshOp op = mesh.getOp();
    if (!op || op.getSymName() != sharding.getMesh().getValue())
      return fail() << "names " << sharding.getMesh() << ", but "
                    << (op ? "the function uses the mesh @" + op.getSymName()
                           : Twine("there is no such sphere.mesh"));
    if (sharding.getSplits().size() != shape.size())
      return fail() << "has " << sharding.getSplits().size()
                    << " entries, but its tensor of shape [" << shape << "] has " << shape.size()
                    << " axes; write {} for an axis that is not split";
    Shape counts;
    for (auto [axis, split] : llvm::enumerate(sharding.getSplits())) {
      FailureOr<int64_t> shards = claim(split.getAxes());
      if (failed(shards) || failed(verifyShards(split, int64_t(axis), shape[axis], *shards)))
        return failure();
      counts.push_back(*shards);
    }
    if (ArrayRef<DenseI64ArrayAttr> lists = sharding.getPatches();
        !lists.empty() &&
        (counts.size() < 2 || std::ssize(lists) != product(ArrayRef(counts).take_back(2)) ||
         llvm::any_of(lists, [](DenseI64ArrayAttr ends) { return ends.size() % 4 != 0; })))
      return fail() << "needs patches of four numbers for each shard of its last two axes";
    return claim(sharding.getPartial());
  }

private:
  InFlightDiagnostic fail() { return emitError(location) << "the sharding "; }

  /// Returns the number of shards.
  FailureOr<int64_t> claim(ArrayRef<StringAttr> names) {
    size_t first = claimed.size();
    for (StringAttr name : names) {
      std::optional<int64_t> axis = mesh.findAxis(name);
      if (!axis)
        return fail() << "names the axis " << name << ", but the mesh is " << mesh.describe()
                      << suggest(name.getValue(),
                                 llvm::to_vector_of<StringRef>(mesh.getOp().getAxes().getNames()));
      if (llvm::is_contained(claimed, *axis))
        return fail() << "uses the mesh axis " << name << " twice";
      claimed.push_back(*axis);
    }
    return mesh.countShards(ArrayRef(claimed).drop_front(first));
  }

  LogicalResult verifyShards(SplitAttr split, int64_t axis, int64_t extent, int64_t shards) {
    ArrayRef<int64_t> boundaries = split.getBoundaries();
    if (!boundaries.empty() && std::ssize(boundaries) != shards + 1)
      return fail() << "has " << boundaries.size() << " boundaries on axis " << axis << ", but its "
                    << shards << " shards on the mesh " << mesh.describe() << " need "
                    << shards + 1;
    if (!boundaries.empty() &&
        (boundaries.front() != 0 || boundaries.back() != extent || !llvm::is_sorted(boundaries)))
      return fail() << "needs boundaries on axis " << axis << " that rise from 0 to " << extent;
    auto fits = [&](ArrayRef<int64_t> ends) {
      return ends.size() % 2 == 0 && llvm::is_sorted(ends) &&
             (ends.empty() || (ends.front() >= 0 && ends.back() <= extent));
    };
    if (!split.getHeld().empty() &&
        (std::ssize(split.getHeld()) != shards || !llvm::all_of(split.getHeld(), fits)))
      return fail() << "needs rising intervals within axis " << axis << " for each of " << shards
                    << " shards";
    return success();
  }

  const Mesh &mesh;
  Location location;
  Shape claimed;
};

LogicalResult verifyRoute(Layouts &layouts, Operation *op, RouteAttr route) {
  if (failed(verifySize(route.getShape(), [&] { return op->emitError(); })))
    return failure();
  for (ShardingAttr sharding : {route.getFrom(), route.getTo()})
    if (failed(ShardingCheck(layouts.getMesh(), op->getLoc()).run(sharding, route.getShape())))
      return failure();
  Route actual(layouts.getMesh(), layouts.getFrom(route), layouts.getTo(route));
  if (!actual.isPossible())
    return op->emitOpError("has a route that no messages can follow");
  if (actual.classify() != route.getKind())
    return op->emitOpError() << "has a route whose kind is "
                             << stringifyCollective(actual.classify());
  return success();
}

LogicalResult verifyOp(Layouts &layouts, Operation *op) {
  const Mesh &mesh = layouts.getMesh();
  if (auto reshard = dyn_cast<ReshardOp>(op))
    return verifyUserSharding(mesh, reshard.getSharding(), getShape(reshard), op->getLoc());
  if (layouts.isSerial() &&
      (isa<CollectiveOp, StartOp>(op) || (isa<AssembleOp>(op) && op->hasAttr(kShardingAttr))))
    return op->emitOpError("needs a mesh of several ranks");
  if (auto collective = dyn_cast<CollectiveOp>(op))
    return verifyRoute(layouts, op, collective.getRoute());
  if (auto start = dyn_cast<StartOp>(op))
    return success(llvm::all_of(start.getRoutes().getAsRange<RouteAttr>(), [&](RouteAttr route) {
      return succeeded(verifyRoute(layouts, op, route));
    }));
  auto sharding = op->getAttrOfType<ShardingAttr>(kShardingAttr);
  if (!sharding)
    return success();
  if (!isa<Primitive, AssembleOp>(op))
    return op->emitOpError(
        "cannot carry a sharding; to shard its result, pass that to sphere.reshard");
  if (failed(ShardingCheck(mesh, op->getLoc()).run(sharding, getShape(op->getResult(0)))))
    return failure();
  auto reduced = op->getAttrOfType<ShardingAttr>(kReducedAttr);
  if (!reduced || !isa<Primitive>(op))
    return success();
  return ShardingCheck(mesh, op->getLoc()).run(reduced, getFactorExtents(op));
}

bool fitsShard(Value tensor, ShardAttr shard) {
  ArrayRef<int64_t> local = getShape(tensor);
  if (!shard || isComplex(tensor) || shard.getShape().size() != getRank(tensor) ||
      shard.getOffset().size() != getRank(tensor) ||
      failed(verifySize(shard.getShape(), [&] { return emitError(tensor.getLoc()); })))
    return false;
  for (auto [size, whole, offset] :
       llvm::zip(local, shard.getShape().asArrayRef(), shard.getOffset().asArrayRef()))
    if (offset < 0 || offset > whole - size)
      return false;
  return shard.getTerm() >= 0 && shard.getTerm() < shard.getTerms();
}

bool fitsRoutes(WaitOp wait, Layouts &layouts, int64_t rank) {
  auto getLocalShape = [&](const Layout &layout) {
    return getSizes(layout.getHeld(layouts.getMesh(), rank));
  };
  for (auto [index, sent, received] :
       llvm::enumerate(wait.getStart().getInputs(), wait.getTensors())) {
    const Layout &from = layouts.getFrom(wait.getStart().getRoute(index));
    const Layout &to = layouts.getTo(wait.getStart().getRoute(index));
    bool receives = !Route(layouts.getMesh(), from, to).isLocalFor(rank);
    if (!getShape(sent).equals(getLocalShape(from)) ||
        !getShape(received).equals(receives ? getLocalShape(to) : Shape{0}))
      return false;
  }
  return true;
}

} // namespace

LogicalResult verifyRankProgram(func::FuncOp function) {
  Layouts layouts(function);
  int64_t rank = function->getAttrOfType<IntegerAttr>(kRankAttr).getInt();
  bool fits =
      function->hasAttr(kOriginAttr) && rank >= 0 && rank < layouts.getMesh().getRankCount();
  for (auto [i, argument] : llvm::enumerate(function.getArguments()))
    fits &= fitsShard(argument, function.getArgAttrOfType<ShardAttr>(i, kShardAttr));
  for (auto [i, result] : llvm::enumerate(function.front().back().getOperands()))
    fits &= fitsShard(result, function.getResultAttrOfType<ShardAttr>(i, kShardAttr));
  if (!fits)
    return function.emitError("the graph is that of one rank, but does not fit its mesh or its "
                              "shards; compile it from its model ops");
  auto holdsComplex = [](Type type) { return isa<ComplexType>(getElementTypeOrSelf(type)); };
  for (func::FuncOp graph : listGraphs(function))
    for (Operation &op : graph.front().without_terminator())
      if (isa<WaitOp>(op)
              ? !fitsRoutes(cast<WaitOp>(op), layouts, rank)
              : op.hasAttr(kShardingAttr) || llvm::any_of(op.getResultTypes(), holdsComplex) ||
                    !isa<Primitive, KernelOp, StartOp, AssembleOp, LoopOp, TableOp,
                         arith::ConstantOp>(op))
        return op.emitOpError("does not fit the program of rank ")
               << rank << "; compile the graph from its model ops";
  return success();
}

LogicalResult verifyUserSharding(const Mesh &mesh, ShardingAttr sharding, ArrayRef<int64_t> shape,
                                 Location location) {
  if (sharding.getReduction() != Reduction::Sum || !sharding.getPatches().empty() ||
      llvm::any_of(sharding.getSplits(), [](SplitAttr split) { return !split.getHeld().empty(); }))
    return emitError(location) << "the sharding may have only boundaries and partial sums; "
                               << "other forms are internal to the compiler";
  return ShardingCheck(mesh, location).run(sharding, shape);
}

LogicalResult verifyShardings(func::FuncOp function) {
  Layouts layouts(function);
  bool hasShards = function->getAttrDictionary()
                       .walk([](ShardAttr) { return WalkResult::interrupt(); })
                       .wasInterrupted();
  if (hasShards && !function->hasAttr(kRankAttr))
    return function.emitError() << kShardAttr << " is internal to the compiler; write "
                                << kShardingAttr;
  auto verifyBoundary = [&](ShardingAttr sharding, Value tensor, Location location) {
    if (sharding && isLoopBody(function))
      return succeeded(ShardingCheck(layouts.getMesh(), location).run(sharding, getShape(tensor)));
    return !sharding ||
           succeeded(verifyUserSharding(layouts.getMesh(), sharding, getShape(tensor), location));
  };
  for (Value argument : function.getArguments())
    if (!verifyBoundary(Layouts::getSharding(argument), argument, argument.getLoc()))
      return failure();
  Block &body = function.getBody().front();
  for (auto [i, result] : llvm::enumerate(body.back().getOperands()))
    if (!verifyBoundary(function.getResultAttrOfType<ShardingAttr>(i, kShardingAttr), result,
                        function.getLoc()))
      return failure();
  return success(
      llvm::all_of(body, [&](Operation &op) { return succeeded(verifyOp(layouts, &op)); }));
}

} // namespace sphere
