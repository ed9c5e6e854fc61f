// A JVP is the gradient of a VJP, so its loop goes through the states that the original loop has
// stacked. Once the two are one loop, each state is used as it is made, and no stack is left.

#include "passes/loops/LoopDraft.h"
#include "passes/loops/Loops.h"

using namespace mlir;

namespace sphere {
namespace {

bool isStackOf(Value value, LoopOp loop) {
  return value.getDefiningOp() == loop &&
         cast<OpResult>(value).getResultNumber() >= loop.countCarried();
}

/// Moves the ops between the loops that depend on `first` behind `second`. Fails, and moves
/// nothing, if `second` needs more of `first` than an entry in each trip.
LogicalResult clearWay(LoopOp first, LoopOp second) {
  SetVector<Operation *> late;
  auto isLate = [&](Value value) {
    return value.getDefiningOp() == first || late.contains(value.getDefiningOp());
  };
  for (Operation *op = first->getNextNode(); op != second; op = op->getNextNode())
    if (llvm::any_of(op->getOperands(), isLate))
      late.insert(op);
  for (auto [i, operand] : llvm::enumerate(second.getOperands()))
    if (isLate(operand) && !(second.isScanned(i) && isStackOf(operand, first)))
      return failure();
  // In the program of one rank, the messages must keep their order.
  if (!isMemoryEffectFree(first) || !isMemoryEffectFree(second) ||
      !llvm::all_of(late, isMemoryEffectFree))
    return failure();
  for (Operation *op : llvm::reverse(late))
    op->moveAfter(second);
  return success();
}

void join(LoopOp first, LoopOp second) {
  SmallVector<Value> operands(second.getOperands());
  unsigned carriedBefore = first.countCarried();
  unsigned carriedCount = second.countCarried();
  SmallVector<Value> entries(first.getYielded());
  first->moveBefore(second);
  IRMapping mapping;
  mapping.map(first.getGraph().getArguments().take_back(first.getShared().size()),
              first.getShared());
  LoopDraft draft(first);
  for (auto [i, operand, argument] : llvm::enumerate(operands, second.getGraph().getArguments())) {
    Value inner = operand;
    if (i < carriedCount)
      inner = draft.carry(operand);
    else if (operand.getDefiningOp() == first)
      inner = mapping.lookupOrDefault(entries[cast<OpResult>(operand).getResultNumber()]);
    else if (second.isScanned(i))
      inner = draft.scan(operand);
    mapping.map(argument, inner);
  }
  PrimitiveBuilder builder = draft.atEnd();
  for (Operation &op : second.getGraph().front().without_terminator())
    builder.clone(op, mapping);
  for (auto [i, yielded] : llvm::enumerate(second.getYielded())) {
    unsigned result = i < carriedCount ? carriedBefore + i : draft.stack(mapping.lookup(yielded));
    draft.setYielded(result, mapping.lookup(yielded));
    draft.setReplaced(result, second.getResult(i));
  }
  draft.finish();
  second.erase();
}

} // namespace

bool joinLoops(func::FuncOp graph) {
  for (LoopOp second : graph.getOps<LoopOp>()) {
    for (Value whole : second.getScanned()) {
      auto first = whole.getDefiningOp<LoopOp>();
      if (first && isStackOf(whole, first) && first.getReversed() == second.getReversed() &&
          succeeded(clearWay(first, second))) {
        join(first, second);
        return true;
      }
    }
  }
  return false;
}

} // namespace sphere
