#include "passes/Passes.h"
#include "passes/PrimitiveBuilder.h"
#include "passes/sharding/Collectives.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_LOCALISE
#include "passes/Passes.h.inc"

namespace {

using Held = SmallVector<IndexSet>;

bool isEmpty(const Held &held) { return llvm::is_contained(getSizes(held), 0); }

double getIdentity(Reduction kind) {
  if (kind == Reduction::Max || kind == Reduction::Min)
    return kind == Reduction::Max ? -HUGE_VAL : HUGE_VAL;
  return kind == Reduction::Product ? 1 : 0;
}

/// Returns where each of `wanted` is stored. A rank that owns all the patches of its halo receives
/// nothing, and so lacks the undefined indices around them, which are filled.
IndexRuns locateOrFill(const IndexSet &held, const IndexSet &wanted) {
  IndexRuns runs;
  IndexSet found = held.intersect(wanted);
  for (Interval part : found.getIntervals()) {
    runs.append({IndexRun::kFill, 0, wanted.countBelow(part.begin) - runs.size()});
    runs.append({held.countBelow(part.begin), 1, part.size()});
  }
  runs.append({IndexRun::kFill, 0, wanted.size() - runs.size()});
  return runs;
}

/// Builds the rank's ops in a block of their own, which then replaces the global one.
class Localiser {
public:
  Localiser(func::FuncOp function, Layouts &layouts, int64_t rank)
      : function(function), layouts(layouts), mesh(layouts.getMesh()), rank(rank),
        builder(function.getLoc(), function.getContext()) {}

  void run() {
    Block &global = function.getBody().front();
    Block *block = builder.createBlock(&function.getBody(), function.getBody().end());
    for (BlockArgument argument : global.getArguments())
      locals[argument] = {block->addArgument(getLocalType(argument), argument.getLoc()),
                          getHeld(argument)};
    for (Operation &op : global) {
      builder.setLoc(op.getLoc());
      llvm::TypeSwitch<Operation *>(&op)
          .Case<Primitive, CollectiveOp, StartOp, WaitOp, AssembleOp, LoopOp, func::ReturnOp>(
              [&](auto typed) { localise(typed); })
          .Default([&](Operation *) { define(op.getResult(0), builder.clone(op)->getResult(0)); });
    }
    for (auto [i, result] : llvm::enumerate(global.getTerminator()->getOperands())) {
      if (!isLoopBody(function))
        function.setResultAttr(i, kShardAttr, describeShard(layouts.get(result)));
      function.removeResultAttr(i, builder.getStringAttr(kShardingAttr));
    }
    for (auto [i, argument] : llvm::enumerate(global.getArguments())) {
      if (!isLoopBody(function))
        function.setArgAttr(i, kShardAttr, describeShard(layouts.get(argument)));
      function.removeArgAttr(i, kShardingAttr);
    }
    global.dropAllDefinedValueUses();
    global.erase();
    function.setType(builder.getFunctionType(block->getArgumentTypes(),
                                             block->getTerminator()->getOperandTypes()));
  }

private:
  /// A slice is taken only where it is used, so `held` may be more than the global value's layout.
  struct Local {
    Value value;
    Held held;
  };

  Held getHeld(Value global) { return layouts.get(global).getHeld(mesh, rank); }

  RankedTensorType getLocalType(Value global) {
    return RankedTensorType::get(getSizes(getHeld(global)), getElementType(global));
  }

  void define(Value global, Value local) { locals[global] = {local, getHeld(global)}; }

  Value fill(Value global, double value) {
    return builder.fill(getSizes(getHeld(global)), getElementType(global), value);
  }

  /// Exactly the rank's part of `global`, except along the axis `spared`.
  Local take(Value global, int64_t spared = -1) {
    Held wanted = getHeld(global);
    if (isEmpty(wanted) || isEmpty(locals.at(global).held))
      return {fill(global, 0), wanted};
    Local local = locals.at(global);
    for (auto [axis, held, set] : llvm::enumerate(local.held, wanted)) {
      if (held != set && int64_t(axis) != spared) {
        local.value = pick(local.value, int64_t(axis), locateOrFill(held, set));
        held = set;
      }
    }
    return local;
  }

  /// A share of a profile becomes a constant, and needs no kernel.
  Value pick(Value value, int64_t axis, const IndexRuns &runs) {
    auto table = value.getDefiningOp<TableOp>();
    auto recipe = table ? dyn_cast<ProfileAttr>(table.getRecipe()) : nullptr;
    if (!recipe)
      return builder.gather(value, axis, runs);
    std::vector<double> profile = tables::computeProfile(recipe.getValue());
    return builder.constant(
        {runs.size()}, getElementType(value),
        llvm::map_to_vector(runs.list(), [&](int64_t i) { return profile[i]; }));
  }

  void localise(Primitive op) {
    Value result = op->getResult(0);
    ShardedOp sharded(op);
    Placement placement = sharded.read(layouts);
    LocalBlock block{getHeld(result), {}, mesh.getShard(placement.getCarriedAxes(), rank) == 0};
    llvm::append_range(block.factors,
                       llvm::drop_begin(placement.reduced.getHeld(mesh, rank), getRank(result)));
    SmallVector<Value> operands;
    for (auto [index, operand] : llvm::enumerate(op->getOperands())) {
      const AxisMap *lenient = llvm::find_if(sharded.getMaps(), [&](const AxisMap &map) {
        return map.operand == index && map.skipsSurplus;
      });
      Local local = take(operand, lenient == sharded.getMaps().end() ? -1 : lenient->operandAxis);
      if (!isEmpty(local.held))
        operands.push_back(local.value);
      block.operands.push_back(std::move(local.held));
    }
    // A copy goes on with the operands that are left. Any other op needs them all.
    Traits traits = op.getTraits();
    if (isEmpty(block.factors) ||
        operands.size() < (traits.onlyMoves() ? 1 : op->getNumOperands())) {
      define(result, fill(result, traits.combiner ? getIdentity(*traits.combiner)
                                                  : (block.writesConstants ? traits.fill : 0)));
    } else if (operands.size() == 1 && op->getNumOperands() > 1 &&
               operands.front().getType() == getLocalType(result)) {
      define(result, operands.front());
    } else {
      auto copy = cast<Primitive>(builder.clone(*op));
      copy.restrictTo(block);
      copy->setOperands(operands);
      copy->getResult(0).setType(getLocalType(result));
      for (StringRef name : {kShardingAttr, kReducedAttr})
        copy->removeAttr(name);
      define(result, copy->getResult(0));
    }
  }

  Route getRoute(RouteAttr route) { return {mesh, layouts.getFrom(route), layouts.getTo(route)}; }

  /// For a route by which this rank receives nothing.
  void passOn(RouteAttr route, Value input, Value result) {
    Local local = locals.at(input);
    if (getRoute(route).holdsZeros(rank))
      define(result, fill(result, 0));
    else
      locals[result] = std::move(local);
  }

  void localise(CollectiveOp op) { passOn(op.getRoute(), op.getInput(), op); }

  void localise(StartOp op) {
    auto inputs =
        llvm::map_to_vector(op.getInputs(), [&](Value input) { return take(input).value; });
    locals[op] = {StartOp::create(builder, inputs, op.getRoutes()), {}};
  }

  void localise(WaitOp op) {
    StartOp start = op.getStart();
    auto receives = [&](size_t i) { return !getRoute(start.getRoute(i)).isLocalFor(rank); };
    SmallVector<Type> types;
    for (auto [i, result] : llvm::enumerate(op.getTensors()))
      types.push_back(receives(i) ? getLocalType(result) : getLocalType(result).clone(Shape{0}));
    auto wait = WaitOp::create(builder, types, locals.at(start).value);
    for (auto [i, result] : llvm::enumerate(op.getTensors())) {
      if (receives(i))
        define(result, wait.getResult(i));
      else
        passOn(start.getRoute(i), start.getOperand(i), result);
    }
  }

  void localise(AssembleOp op) {
    SmallVector<Value> pieces;
    for (Value piece : op.getPieces())
      if (!isEmpty(getHeld(piece)))
        pieces.push_back(take(piece).value);
    if (pieces.size() > 1)
      define(op, AssembleOp::create(builder, getLocalType(op), pieces, op.getAxis()));
    else
      define(op, pieces.empty() ? fill(op, 0) : pieces.front());
  }

  void localise(LoopOp op) {
    auto operands =
        llvm::map_to_vector(op.getOperands(), [&](Value operand) { return take(operand).value; });
    auto copy = cast<LoopOp>(builder.clone(*op));
    copy->setOperands(operands);
    for (auto [global, local] : llvm::zip(op.getResults(), copy.getResults())) {
      local.setType(getLocalType(global));
      define(global, local);
    }
    Localiser(copy.getGraph(), layouts, rank).run();
  }

  void localise(func::ReturnOp op) {
    func::ReturnOp::create(builder, llvm::map_to_vector(op.getOperands(), [&](Value result) {
                             return take(result).value;
                           }));
  }

  ShardAttr describeShard(const Layout &layout) {
    Shape offset = llvm::map_to_vector(layout.splits, [&](const Split &split) {
      return split.getBoundaries()[mesh.getShard(split.getMeshAxes(), rank)];
    });
    Shape idle = llvm::filter_to_vector(countUp(0, mesh.getAxisCount()), [&](int64_t axis) {
      return !layout.splitsOver(axis) && !llvm::is_contained(layout.partial, axis);
    });
    return ShardAttr::get(builder.getContext(), builder.getDenseI64ArrayAttr(layout.getShape()),
                          builder.getDenseI64ArrayAttr(offset), mesh.getShard(layout.partial, rank),
                          mesh.countShards(layout.partial), mesh.getShard(idle, rank));
  }

  func::FuncOp function;
  Layouts &layouts;
  const Mesh &mesh;
  int64_t rank;
  PrimitiveBuilder builder;
  DenseMap<Value, Local> locals;
};

struct LocalisePass final : impl::LocaliseBase<LocalisePass> {
  using LocaliseBase::LocaliseBase;

  void runOnOperation() override {
    if (failed(localise(getOperation())))
      signalPassFailure();
  }

  LogicalResult localise(func::FuncOp function) {
    Layouts layouts(function);
    if (int64_t ranks = layouts.getMesh().getRankCount(); rank < 0 || rank >= ranks)
      return function.emitError() << "there is no rank " << rank.getValue() << " on a mesh of "
                                  << ranks;
    if (layouts.isSerial())
      return success();
    if (function->hasAttr(kRankAttr))
      return function.emitError("the graph is that of one rank already");
    if (failed(verifyConnected(function, layouts)))
      return failure();
    for (CollectiveOp op : listOps<CollectiveOp>(function))
      if (!op.isLocal())
        return op.emitOpError("has no start and wait; run --sphere-overlap-collectives first");
    std::string text = layouts.getMesh().describe();
    llvm::raw_string_ostream stream(text);
    function.print(stream, OpPrintingFlags().assumeVerified().useLocalScope());
    Builder builder(function);
    function->setAttr(kOriginAttr, builder.getStringAttr(llvm::utohexstr(llvm::xxh3_64bits(text))));
    Localiser(function, layouts, rank).run();
    function->setAttr(kRankAttr, builder.getI64IntegerAttr(rank));
    return success();
  }
};

} // namespace
} // namespace sphere
