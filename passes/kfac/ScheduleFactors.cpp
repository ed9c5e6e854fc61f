#include "passes/Passes.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_SCHEDULEFACTORS
#include "passes/Passes.h.inc"

namespace {

/// Follows `pack` through ops that read only it and constants, such as a sum over a band of
/// degrees.
Operation *findLastOp(PackOp pack) {
  Operation *last = pack;
  while (last->hasOneUse()) {
    Operation *user = *last->user_begin();
    if (!isa<Primitive>(user) || !llvm::all_of(user->getOperands(), [&](Value operand) {
          return operand.getDefiningOp() == last || operand.getDefiningOp<arith::ConstantOp>();
        }))
      break;
    last = user;
  }
  return last;
}

/// The ops that serve only `last`, in program order. They start after the last `reshard`, if any.
SmallVector<Operation *> findOwnOps(Operation *last) {
  SetVector<Operation *> own;
  own.insert(last);
  for (Operation *op = last->getPrevNode(); op; op = op->getPrevNode())
    if (isa<Primitive>(op) && !op->use_empty() &&
        llvm::all_of(op->getUsers(), [&](Operation *user) { return own.contains(user); }))
      own.insert(op);
  return llvm::to_vector(llvm::reverse(own));
}

/// An input that is pinned by its channels is on its way to the ranks that own the factor.
bool isHandedOver(ArrayRef<Operation *> ops) {
  return llvm::any_of(ops, [](Operation *op) {
    return llvm::any_of(op->getOperands(), [](Value operand) {
      auto pin = operand.getDefiningOp<ReshardOp>();
      return pin && getStorage(pin.getInput()).getDefiningOp<ReshardOp>();
    });
  });
}

void moveAfterOperands(ArrayRef<Operation *> ops) {
  Block *block = ops.front()->getBlock();
  Operation *latest = nullptr;
  for (Operation *op : ops)
    for (Value operand : op->getOperands())
      if (Operation *producer = operand.getDefiningOp();
          producer && !llvm::is_contained(ops, producer) &&
          (!latest || latest->isBeforeInBlock(producer)))
        latest = producer;
  for (Operation *op : llvm::reverse(ops))
    op->moveBefore(block, latest ? std::next(latest->getIterator()) : block->begin());
}

struct ScheduleFactorsPass final : impl::ScheduleFactorsBase<ScheduleFactorsPass> {
  void runOnOperation() override {
    if (!getOperation().getBody().hasOneBlock())
      return;
    Block &body = getOperation().getBody().front();
    DenseSet<Operation *> late;
    for (PackOp pack : llvm::to_vector(body.getOps<PackOp>())) {
      if (SmallVector<Operation *> ops = findOwnOps(findLastOp(pack)); isHandedOver(ops))
        late.insert_range(ops);
      else
        moveAfterOperands(ops);
    }
    // What is there from the start, such as the last inverses, travels during the whole step.
    for (ReshardOp op : llvm::to_vector(body.getOps<ReshardOp>()))
      if (!late.empty() && isa<BlockArgument>(op.getInput()))
        op->moveBefore(&body, body.begin());
    // Their owners do these last, when no other rank waits for them any more.
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(body.without_terminator()))) {
      if (!late.contains(op))
        continue;
      late.insert_range(op->getUsers());
      op->moveBefore(body.getTerminator());
    }
  }
};

} // namespace
} // namespace sphere
