#include "passes/gradients/BackwardPass.h"

#include "passes/gradients/Adjoints.h"
#include "passes/gradients/Checkpoints.h"
#include "passes/loops/LoopDraft.h"

using namespace mlir;

namespace sphere {

FailureOr<SmallVector<Value>> BackwardPass::run(ValueRange variables) {
  dependent.insert_range(variables);
  SmallVector<Operation *> path;
  for (Operation &op : llvm::make_range(end->getBlock()->begin(), end->getIterator())) {
    addDependents(&op, dependent);
    if (llvm::any_of(op.getOperands(), [&](Value value) { return dependent.contains(value); }))
      path.push_back(&op);
  }
  for (Operation *op : llvm::reverse(path)) {
    builder.setLoc(op->getLoc());
    builder.precision = PrimitiveBuilder::getPrecision(op);
    if (failed(isa<LoopOp>(op) ? visitLoop(cast<LoopOp>(op)) : visit(op)))
      return failure();
  }
  return llvm::map_to_vector(variables, [&](Value variable) { return getCotangent(variable); });
}

Value BackwardPass::getCotangent(Value value) {
  if (!dependent.contains(value))
    return {};
  SmallVector<Value> &list = terms[value];
  if (list.size() > 1)
    list = {addAll(builder, list)};
  return list.empty() ? Value() : list.front();
}

LogicalResult BackwardPass::visit(Operation *op) {
  // No op with several results has a rule, so any of their cotangents leads to the error.
  Value cotangent;
  for (Value result : op->getResults())
    cotangent = cotangent ? cotangent : getCotangent(result);
  auto wanted = llvm::map_to_vector(op->getOperands(),
                                    [&](Value operand) { return dependent.contains(operand); });
  for (auto [index, operand] : llvm::enumerate(op->getOperands())) {
    if (!cotangent || !wanted[index])
      continue;
    Pull pull{builder, settings.target, unsigned(index), cotangent, operand, wanted};
    auto rule = dyn_cast<Differentiable>(op);
    Value term = rule ? rule.pullBack(pull) : Value();
    if (!term)
      return op->emitError("this op has no derivative").attachNote(settings.request)
             << "this gradient needs one";
    terms[pull.receiver].push_back(term);
  }
  return success();
}

/// The adjoint is a loop in the other direction. A trip runs the body again from its checkpoints,
/// and then the body's backward pass. The cotangents of carried values are carried, those of
/// scanned ones are stacked, and those of shared ones are added up.
LogicalResult BackwardPass::visitLoop(LoopOp loop) {
  auto cotangents =
      llvm::map_to_vector(loop.getResults(), [&](Value result) { return getCotangent(result); });
  ValueSet sources;
  for (auto [result, cotangent] : llvm::zip(loop.getResults(), cotangents))
    if (cotangent)
      sources.insert(result);
  if (sources.empty())
    return success();
  addSources(loop, sources);
  auto isActive = [&](Value value) { return dependent.contains(value) && sources.contains(value); };

  LoopDraft draft(builder, loop.countTrips());
  draft.getOp().setReversed(!loop.getReversed());
  draft.getOp().setCheckpointed(true);
  PrimitiveBuilder outside(draft.getOp());
  PrimitiveBuilder inside = draft.atEnd();
  Block &body = loop.getGraph().front();
  unsigned carriedCount = loop.countCarried();
  IRMapping copies;
  SmallVector<unsigned> active;
  SmallVector<Value> variables;
  for (auto [i, operand, argument] : llvm::enumerate(loop.getOperands(), body.getArguments())) {
    Value copy = i < carriedCount    ? draft.scan(findStack(loop, argument))
                 : loop.isScanned(i) ? draft.scan(operand)
                                     : draft.share(operand);
    copies.map(argument, copy);
    // A carried value passes its cotangent on, even if the body does not read it.
    if (isActive(argument) || (i < carriedCount && cotangents[i])) {
      active.push_back(i);
      variables.push_back(copy);
    }
  }
  for (Operation &op : body.without_terminator())
    inside.clone(op, copies);

  // The outputs stand as extra operands of the terminator, while their loops may be replaced.
  SmallVector<Value> outputs;
  SmallVector<Value> seeds;
  for (auto [i, yielded, cotangent] : llvm::enumerate(loop.getYielded(), cotangents)) {
    if (i < carriedCount ? !llvm::is_contained(active, i) : !cotangent)
      continue;
    outputs.push_back(copies.lookup(yielded));
    seeds.push_back(i >= carriedCount ? draft.scan(cotangent)
                    : cotangent
                        ? draft.carry(cotangent)
                        : draft.carry(outside.fill(getShape(yielded), getElementType(yielded), 0)));
  }
  Operation *terminator = &draft.getBody().back();
  unsigned first = terminator->getNumOperands();
  terminator->insertOperands(first, outputs);
  addCheckpoints(terminator, outputs, variables, settings.checkpointing);
  BackwardPass trip(terminator, settings);
  for (auto [output, term] : llvm::zip(terminator->getOperands().drop_front(first), seeds))
    trip.seed(output, term);
  terminator->eraseOperands(first, outputs.size());
  FailureOr<SmallVector<Value>> found = trip.run(variables);
  if (failed(found))
    return failure();

  if (settings.checkpointing.stacksResults)
    for (Primitive op : body.getOps<Primitive>())
      if (Value stack = findStack(loop, op->getResult(0)))
        copies.lookup(op->getResult(0)).replaceAllUsesWith(draft.scan(stack));

  // The operand of `loop` to which each result of the adjoint belongs.
  SmallVector<Value> receivers;
  for (auto [i, term] : llvm::zip(active, *found)) {
    Value operand = loop.getOperand(i);
    if (i < carriedCount) {
      draft.setYielded(receivers.size(),
                       term ? term : inside.fill(getShape(operand), getElementType(operand), 0));
      receivers.push_back(operand);
    } else if (term && !loop.isScanned(i)) {
      Value sum = draft.carry(outside.fill(getShape(operand), widen(getElementType(operand)), 0));
      draft.setYielded(receivers.size(), addAll(inside, {sum, term}));
      receivers.push_back(operand);
    }
  }
  for (auto [i, term] : llvm::zip(active, *found)) {
    if (term && loop.isScanned(i)) {
      draft.stack(term);
      receivers.push_back(loop.getOperand(i));
    }
  }
  for (auto [receiver, term] : llvm::zip(receivers, draft.finish().getResults()))
    terms[receiver].push_back(builder.convert(term, getElementType(receiver)));
  return success();
}

} // namespace sphere
