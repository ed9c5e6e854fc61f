#include "passes/algebra/Prices.h"

#include "passes/algorithms/Roofline.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace sphere {
namespace {

/// Of a byte that stays within a kernel.
constexpr double kFusedBytePrice = 1;
/// Transforms and stencils reach about half the rate of a product.
constexpr double kOtherOperationPrice = 2;
/// A product on the CPU runs vectors of at least so many lanes along its last axis.
constexpr int64_t kFewestLanes = 8;
constexpr double kCpuStepPrice = 2e4;
/// A message takes as long to start as so many kernels.
constexpr double kStepsOfMessage = 4;

/// Lets the sharding passes through an op that they do not know, such as a `tap` or a `gradient`.
/// Each result is taken to be sharded like the last operand of its type, or else to be whole.
void bypass(Operation *op, IRMapping &mapping, func::FuncOp copy) {
  for (OpResult result : op->getResults()) {
    Value like;
    for (Value operand : op->getOperands())
      if (operand.getType() == result.getType())
        like = mapping.lookup(operand);
    if (!like) {
      (void)copy.insertArgument(copy.getNumArguments(), result.getType(), {}, op->getLoc());
      like = copy.getArguments().back();
    }
    mapping.map(result, like);
  }
}

} // namespace

Prices::Prices(TargetAttr target) : target(target), stepPrice(kCpuStepPrice) {
  if (target.isCuda())
    stepPrice = Roofline(target).toPrice(Roofline(target).timeStep(0, 0));
}

Prices::Prices(LoopOp loop, const Prices &outer) : Prices(outer.target) {
  auto trips = double(loop.countTrips());
  leastShare = outer.leastShare / trips;
  Block &body = loop.getGraph().front();
  for (auto [operand, argument] :
       llvm::zip(loop.getShared(), body.getArguments().take_back(loop.getShared().size())))
    setShare(argument, outer.getShare(operand) / trips);
  for (Operation &op : body)
    follow(&op);
}

void Prices::follow(Operation *op) {
  double share = leastShare;
  for (Value operand : op->getOperands())
    share = std::max(share, getShare(operand));
  for (Value result : op->getResults())
    setShare(result, share);
}

double Prices::getWork(Primitive op) const {
  Traits traits = op.getTraits();
  Value result = op->getResult(0);
  if (isAlias(op) || op.isView())
    return 0;
  double operations = op.countOperations();
  if (traits.access >= Access::Pointwise)
    return operations + kFusedBytePrice * double(countBytes(result));
  if (!traits.isProduct)
    operations *= kOtherOperationPrice;
  else if (!target.isCuda() && getRank(result) > 1)
    operations *= std::max(1.0, double(kFewestLanes) / double(getShape(result).back()));

  // The price of storing a byte covers one write and one read.
  double moved = BytePrices(result).stored / 2;
  double traffic = moved * op.countTableValues() * double(getElementBytes(getElementType(result)));
  for (Value tensor :
       llvm::concat<const Value>(llvm::to_vector(op->getOperands()), ArrayRef(result)))
    traffic += (isExpansion(tensor) ? kFusedBytePrice : moved) * double(countBytes(tensor));
  return operations + traffic;
}

Price Prices::get(ArrayRef<Operation *> ops) const {
  Price price;
  for (Operation *op : ops) {
    double share = getShare(op->getResult(0));
    price.work += share * getWork(cast<Primitive>(op));
    price.overhead += getTraits(op).access < Access::Pointwise ? share * stepPrice : 0;
  }
  return price;
}

OwningOpRef<ModuleOp> createScratchModule(func::FuncOp function, TargetAttr target) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(function.getLoc());
  module.get()->setAttr(kTargetAttr, target);
  if (MeshOp mesh = Mesh::of(function).getOp())
    module->push_back(mesh.clone());
  return module;
}

MeshPrices::MeshPrices(func::FuncOp function, Prices &prices, const MeshPrices *outer)
    : prices(prices), module(createScratchModule(function, prices.getTarget())),
      sparedAxis(outer ? outer->sparedAxis : function->getAttr(kSparedAttr)) {
  OwningOpRef<func::FuncOp> copy = function.cloneWithoutRegions();
  module->push_back(*copy);
  OpBuilder builder = OpBuilder::atBlockEnd(copy->addEntryBlock());
  if (outer)
    outer->shardArguments(cast<LoopOp>(function->getParentOp()), *copy);
  IRMapping mapping;
  mapping.map(function.getArguments(), copy->getArguments());
  for (Operation &op : function.front()) {
    if (isa<Primitive, ReshardOp, TableOp, arith::ConstantOp, func::ReturnOp>(op))
      builder.clone(op, mapping);
    else
      bypass(&op, mapping, *copy);
  }
  propagateShardings(*copy);
  Layouts layouts(*copy);
  for (Value argument : function.getArguments())
    shardings[argument] = findEnds(mapping.lookup(argument), layouts);
  for (Operation &op : function.front())
    for (Value result : op.getResults())
      shardings[result] = findEnds(mapping.lookup(result), layouts);
  lookPastFormulas(function);
}

/// A trip is taken to begin and end with the shardings that the loop's operands have.
void MeshPrices::shardArguments(LoopOp loop, func::FuncOp body) const {
  if (sparedAxis)
    body->setAttr(kSparedAttr, sparedAxis);
  Layouts layouts(body);
  for (auto [i, operand] : llvm::enumerate(loop.getOperands())) {
    const Layout &given = layouts.get(shardings.at(operand).entering, getShape(operand));
    ShardingAttr sharding = layouts.getAttr(getLayoutInTrip(loop, i, given));
    body.setArgAttr(i, kShardingAttr, sharding);
    if (i < loop.countCarried())
      body.setResultAttr(i, kShardingAttr, sharding);
  }
}

/// At the edge of a function, only sums can be partial.
MeshPrices::Ends MeshPrices::findEnds(Value copy, Layouts &layouts) {
  const Layout &layout = layouts.get(copy);
  ShardingAttr sharding =
      layouts.getAttr(layout.reduction == Reduction::Sum ? layout : layout.withoutPartial());
  return {sharding, sharding};
}

/// A transpose may stand on either side of elementwise ops. A trial must see it in both cases.
void MeshPrices::lookPastFormulas(func::FuncOp function) {
  auto isSplit = [](ShardingAttr sharding) {
    return sharding && sharding.getPartial().empty() &&
           llvm::any_of(sharding.getSplits(), [](SplitAttr one) { return !one.getAxes().empty(); });
  };
  for (Operation &op : function.front())
    for (OpOperand &use : llvm::reverse(op.getOpOperands()))
      if (ShardingAttr earlier = shardings[use.get()].entering;
          isReadInPlace(use) && op.hasOneUse() && isSplit(earlier))
        shardings[op.getResult(0)].entering = earlier;
  for (Operation &op : llvm::reverse(function.front())) {
    for (OpOperand &use : op.getOpOperands()) {
      ShardingAttr later;
      if (isa<func::ReturnOp>(op))
        later = function.getResultAttrOfType<ShardingAttr>(use.getOperandNumber(), kShardingAttr);
      else if (isa<ReshardOp>(op))
        later = cast<ReshardOp>(op).getSharding();
      else if (isReadInPlace(use))
        later = shardings[op.getResult(0)].leaving;
      if (use.get().hasOneUse() && isSplit(later))
        shardings[use.get()].leaving = later;
    }
  }
}

Price MeshPrices::tryOut(ArrayRef<Operation *> ops, ValueRange results, ValueRange shardedLike) {
  SmallVector<Operation *> ordered(ops);
  std::ranges::sort(ordered, &Operation::isBeforeInBlock);
  SetVector<Value> inputs;
  for (Operation *op : ordered)
    for (Value operand : op->getOperands())
      if (!llvm::is_contained(ops, operand.getDefiningOp()))
        inputs.insert(operand);

  ImplicitLocOpBuilder builder(module->getLoc(), module->getContext());
  builder.setInsertionPointToEnd(module->getBody());
  OwningOpRef<func::FuncOp> trial = func::FuncOp::create(
      builder, "trial",
      builder.getFunctionType(ValueRange(inputs.getArrayRef()).getTypes(), results.getTypes()));
  if (sparedAxis)
    trial.get()->setAttr(kSparedAttr, sparedAxis);
  builder.setInsertionPointToEnd(trial->addEntryBlock());
  IRMapping mapping;
  mapping.map(inputs, trial->getArguments());
  for (Operation *op : ordered)
    builder.clone(*op, mapping);
  func::ReturnOp::create(
      builder, llvm::map_to_vector(results, [&](Value result) { return mapping.lookup(result); }));
  for (auto [index, input] : llvm::enumerate(inputs)) {
    trial->setArgAttr(index, kShardingAttr, shardings.at(input).entering);
    prices.setShare(trial->getArgument(index), prices.getShare(input));
  }
  for (auto [index, like] : llvm::enumerate(shardedLike))
    trial->setResultAttr(index, kShardingAttr, shardings.at(like).leaving);

  propagateShardings(*trial);
  Layouts layouts(*trial);
  tried.clear();
  for (Operation *op : ops)
    tried[op->getResult(0)] = findEnds(mapping.lookup(op->getResult(0)), layouts);
  insertCollectives(*trial);
  optimiseCollectives(*trial);

  Price price;
  for (Operation &op : trial->front()) {
    prices.follow(&op);
    if (auto collective = dyn_cast<CollectiveOp>(op); collective && !collective.isLocal()) {
      double share = prices.getShare(collective);
      // The prices of the ops have counted the storing of its operand.
      price.work += share * priceCollective(layouts.getMesh(), layouts.get(collective.getInput()),
                                            layouts.get(collective), collective, /*isStored=*/true);
      price.overhead += share * kStepsOfMessage * prices.getStepPrice();
    } else if (isa<Primitive>(op)) {
      ShardedOp sharded(&op);
      Price whole = prices.get(&op);
      price.work += whole.work * sharded.getShare(sharded.read(layouts));
      price.overhead += whole.overhead;
    }
  }
  return price;
}

std::pair<Price, Price> MeshPrices::compare(const Draft &draft) {
  Price before = tryOut(draft.oldOps, draft.oldResults, draft.oldResults);
  return {before, tryOut(draft.newOps, draft.newResults, draft.oldResults)};
}

void MeshPrices::accept(const Draft &draft) {
  for (Operation *op : draft.oldOps)
    shardings.erase(op->getResult(0));
  shardings.insert_range(tried);
}

} // namespace sphere
