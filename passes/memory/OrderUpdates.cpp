#include "dialect/analysis/Graph.h"
#include "dialect/analysis/Tiling.h"
#include "dialect/analysis/Updates.h"
#include "passes/Passes.h"
#include "passes/PrimitiveBuilder.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_ORDERUPDATES
#include "passes/Passes.h.inc"

namespace {

/// Whether each element of a value in a kernel reaches only the same element of its results.
bool isReadPointwise(Value value) {
  return llvm::all_of(value.getUses(), [&](OpOperand &use) {
    return isa<YieldOp>(use.getOwner()) ||
           (isReadInPlace(use) && isReadPointwise(use.getOwner()->getResult(0)));
  });
}

/// Whether `result` can be written over `argument`.
bool canOverwrite(Value result, BlockArgument argument) {
  Operation *owner = getStorage(result).getDefiningOp();
  // A further result must lie in the same tiles as the root, or it would replace what others read.
  if (auto kernel = dyn_cast_or_null<KernelOp>(owner);
      kernel &&
      !isReadPointwise(kernel.getYielded()[cast<OpResult>(getStorage(result)).getResultNumber()]))
    return false;
  bool isOverwritten = false;
  for (Operation &op : *argument.getOwner()) {
    isOverwritten |= owner && getWritten(&op) == owner;
    for (auto [index, operand] : llvm::enumerate(listRead(&op))) {
      if (!isOverwritten || getStorage(operand) != argument)
        continue;
      if (&op != owner || !isa<KernelOp>(op) ||
          !isReadPointwise(op.getRegion(0).getArgument(index)))
        return false;
    }
  }
  return true;
}

Value copyByKernel(Value value, Operation *terminator) {
  PrimitiveBuilder builder(terminator);
  auto kernel = KernelOp::create(builder, value.getType(), value, Shape(), IntegerAttr(),
                                 KernelScheduleAttr());
  Block *body = builder.createBlock(&kernel.getBody());
  Value copy = builder.copy(body->addArgument(value.getType(), value.getLoc()));
  copy.getDefiningOp()->setAttr(
      kNoteAttr,
      builder.getStringAttr("an update is copied, since the old value is read too late"));
  YieldOp::create(builder, copy);
  kernel.setTiled(findTiling(copy.getDefiningOp())->tiled);
  return kernel.getRootResult();
}

struct OrderUpdatesPass final : impl::OrderUpdatesBase<OrderUpdatesPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (failed(verifyGraph(function))) {
      signalPassFailure();
      return;
    }
    Operation *terminator = function.getBody().front().getTerminator();
    for (OpOperand &result : terminator->getOpOperands()) {
      BlockArgument argument = getUpdatedArgument(function, result.getOperandNumber());
      if (argument && countElements(argument) > 0 && !canOverwrite(result.get(), argument))
        result.set(copyByKernel(result.get(), terminator));
    }
  }
};

} // namespace
} // namespace sphere
