#include "dialect/ir/Dialect.h"

using namespace mlir;

namespace sphere {

/// The axis of the trips is never split.
static ShardingAttr addTripAxis(ShardingAttr entry) {
  if (!entry)
    return entry;
  SmallVector<SplitAttr> splits = {SplitAttr::get(entry.getContext(), {}, {}, {})};
  llvm::append_range(splits, entry.getSplits());
  return ShardingAttr::get(entry.getContext(), entry.getMesh(), splits, entry.getPartial(),
                           entry.getReduction());
}

RankedTensorType LoopOp::getStackType(Type entry) {
  auto tensor = cast<RankedTensorType>(entry);
  Shape shape = {countTrips()};
  llvm::append_range(shape, tensor.getShape());
  return tensor.clone(shape);
}

ShardingAttr LoopOp::getOperandSharding(unsigned operand) {
  auto sharding = getGraph().getArgAttrOfType<ShardingAttr>(operand, kShardingAttr);
  return isScanned(operand) ? addTripAxis(sharding) : sharding;
}

ShardingAttr LoopOp::getResultSharding(unsigned result) {
  auto sharding = getGraph().getResultAttrOfType<ShardingAttr>(result, kShardingAttr);
  return result < countCarried() ? sharding : addTripAxis(sharding);
}

LogicalResult LoopOp::verifyRegions() {
  Block &holder = getHolder().front();
  if (!llvm::hasSingleElement(holder) || !isa<func::FuncOp>(holder.front()) ||
      !getGraph().getBody().hasOneBlock())
    return emitOpError("expects to hold one function of one block");
  func::FuncOp body = getGraph();
  auto fits = [&](Type outer, Type inner, bool isStack) {
    return isa<RankedTensorType>(inner) && outer == (isStack ? getStackType(inner) : inner);
  };
  bool isValid = body.getNumArguments() == getNumOperands() &&
                 body.getNumResults() == getNumResults() && getNumResults() >= countCarried();
  for (unsigned i = 0; isValid && i < getNumOperands(); ++i)
    isValid = fits(getOperand(i).getType(), body.getArgumentTypes()[i], isScanned(i));
  for (unsigned i = 0; isValid && i < getNumResults(); ++i)
    isValid = fits(getResult(i).getType(), body.getResultTypes()[i], i >= countCarried()) &&
              !body.getResultAttr(i, kUpdatesAttr);
  for (unsigned i = 0; isValid && i < countCarried(); ++i)
    isValid = getResult(i).getType() == getOperand(i).getType() &&
              getResultSharding(i) == getOperandSharding(i);
  if (!isValid)
    return emitOpError("expects its body to take its operands and give its results, or their "
                       "entries, and a carried value to keep its type and its sharding");
  return success();
}

/// Other ranks wait for the messages of a loop, even if this rank has no use for its results.
void LoopOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (getHolder().walk([](StartOp) { return WalkResult::interrupt(); }).wasInterrupted())
    effects.emplace_back(MemoryEffects::Write::get());
}

} // namespace sphere
