#include "dialect/analysis/Kernels.h"

#include "dialect/analysis/Tiling.h"
#include "dialect/analysis/Updates.h"

using namespace mlir;

namespace sphere {

SmallVector<Operation *> listPrimitives(KernelOp kernel) {
  return llvm::to_vector(llvm::make_pointer_range(kernel.getBody().front().without_terminator()));
}

LogicalResult KernelOp::verifyRegions() {
  Block &body = getBody().front();
  SmallVector<Operation *> ops = listPrimitives(*this);
  auto isUsedPrimitive = [](Operation *op) { return isa<Primitive>(op) && !op->use_empty(); };
  if (ops.empty() || !llvm::all_of(ops, isUsedPrimitive) || !isa<YieldOp>(body.back()) ||
      getYielded().empty() || getRoot() != ops.back() ||
      getYielded().getTypes() != getResultTypes() ||
      body.getArgumentTypes() != getInputs().getTypes())
    return emitOpError("expects primitives that lead from its operands to its result");
  std::optional<Tiling> tiling = findTiling(ops);
  if (!tiling || !getTiled().equals(tiling->tiled) || getStreamed() != tiling->streamed)
    return emitOpError("cannot be tiled and streamed as it says");
  for (auto [index, value] : llvm::enumerate(getYielded().drop_back()))
    if (isa<BlockArgument>(value) || llvm::count(getYielded(), value) > 1 ||
        tiling->behindWindow.contains(value) || getTraits(getRoot()).accumulates ||
        countElements(value) == 0 || countElements(getRootResult()) == 0)
      return emitOpError() << "expects result " << index
                           << " to be a value of its own, of which each tile computes one part";
  return success();
}

Operation *getWritten(Operation *op) {
  if (!isa<KernelOp, StartOp>(op))
    return dyn_cast<LoopOp>(op);
  bool isPart =
      op->getNumResults() == 1 && op->hasOneUse() && isa<AssembleOp, WaitOp>(*op->user_begin());
  return isPart ? *op->user_begin() : op;
}

Shape getWrittenOrigin(KernelOp kernel) {
  Shape origin(getRank(kernel.getRootResult()));
  if (auto whole = dyn_cast<AssembleOp>(getWritten(kernel)))
    for (Value piece : whole.getPieces().take_front(kernel->use_begin()->getOperandNumber()))
      origin[whole.getAxis()] += getShape(piece)[whole.getAxis()];
  return origin;
}

bool isLonePrimitive(KernelOp kernel) {
  return listPrimitives(kernel).size() == 1 &&
         (getTraits(kernel.getRoot()).isStrided ||
          (getWritten(kernel) == kernel &&
           llvm::equal(kernel.getRoot()->getOperands(), kernel.getBody().getArguments())));
}

KernelKey getKey(KernelOp kernel) {
  KernelKey key = {intptr_t(overwritesOperand(kernel))};
  auto add = [&](auto uniqued) { key.push_back(intptr_t(uniqued.getAsOpaquePointer())); };
  add(getWritten(kernel)->getResults().back().getType());
  llvm::append_range(key, getWrittenOrigin(kernel));
  DenseMap<Value, intptr_t> numbers;
  auto define = [&](Value value) {
    numbers.try_emplace(value, numbers.size());
    add(value.getType());
  };
  kernel->walk<WalkOrder::PreOrder>([&](Operation *op) {
    add(op->getName());
    add(op->getPropertiesAsAttribute());
    key.push_back(op->getNumOperands());
    for (Value operand : op->getOperands())
      key.push_back(numbers.lookup(operand));
    llvm::for_each(op->getResults(), define);
    for (Region &region : op->getRegions())
      llvm::for_each(region.getArguments(), define);
  });
  return key;
}

} // namespace sphere
