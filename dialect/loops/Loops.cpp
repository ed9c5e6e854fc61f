#include "dialect/loops/Loops.h"

using namespace mlir;

namespace sphere {
namespace {

/// Adds each of `to` whose counterpart in `from` is there. Returns whether any was new.
bool passOn(ValueRange from, ValueRange to, ValueSet &values) {
  bool grew = false;
  for (auto [source, target] : llvm::zip(from, to))
    grew |= values.contains(source) && values.insert(target).second;
  return grew;
}

ValueRange getCarriedArguments(LoopOp loop) {
  return loop.getGraph().getArguments().take_front(loop.countCarried());
}

} // namespace

SmallVector<func::FuncOp> listGraphs(func::FuncOp function) {
  SmallVector<func::FuncOp> graphs;
  for (LoopOp loop : function.getOps<LoopOp>())
    graphs.append(listGraphs(loop.getGraph()));
  graphs.push_back(function);
  return graphs;
}

int64_t countRepeats(Operation *op) {
  auto loop = op->getParentOfType<LoopOp>();
  return loop ? loop.countTrips() * countRepeats(loop) : 1;
}

void addDependents(Operation *op, ValueSet &values) {
  if (llvm::none_of(op->getOperands(), [&](Value operand) { return values.contains(operand); }))
    return;
  if (auto loop = dyn_cast<LoopOp>(op)) {
    passOn(loop.getOperands(), loop.getGraph().getArguments(), values);
    do
      for (Operation &inner : loop.getGraph().front())
        addDependents(&inner, values);
    while (passOn(loop.getYielded(), getCarriedArguments(loop), values));
    passOn(loop.getYielded(), loop.getResults(), values);
    return;
  }
  for (Value result : op->getResults())
    if (!isa<RankedTensorType>(result.getType()) ||
        (getRealType(result).isFloat() && countElements(result) > 0))
      values.insert(result);
}

void addSources(Operation *op, ValueSet &values) {
  if (auto loop = dyn_cast<LoopOp>(op)) {
    passOn(loop.getResults(), loop.getYielded(), values);
    // A value cannot be carried without a start, even if no trip reads it.
    passOn(loop.getResults(), loop.getCarried(), values);
    do
      for (Operation &inner : llvm::reverse(loop.getGraph().front()))
        addSources(&inner, values);
    while (passOn(getCarriedArguments(loop), loop.getYielded(), values));
    passOn(loop.getGraph().getArguments(), loop.getOperands(), values);
  } else if (isa<StartOp, WaitOp>(op) || llvm::any_of(op->getResults(), [&](Value result) {
               return values.contains(result);
             })) {
    values.insert_range(op->getOperands());
  }
}

} // namespace sphere
