// A small message costs its latency, so small collectives that do not depend on each other are
// moved together and travel as one message to each rank.

#include "passes/sharding/Collectives.h"

using namespace mlir;

namespace sphere {
namespace {

constexpr int64_t kSmallBytes = int64_t(64) << 10;
/// Moving more ops than this to bring two collectives together would keep too much alive.
constexpr size_t kMostOpsMoved = 8;

bool isSmall(CollectiveOp op, Layouts &layouts) {
  return !op.isLocal() &&
         layouts.get(op).countLargestShard() * getElementBytes(getElementType(op)) <= kSmallBytes;
}

/// Moves what `op` depends on ahead of the batch that starts at `first`, if it can be.
bool prepareOperands(CollectiveOp op, Operation *first) {
  SetVector<Operation *> late;
  late.insert(op);
  for (size_t i = 0; i < late.size(); ++i) {
    for (Value operand : late[i]->getOperands()) {
      Operation *producer = operand.getDefiningOp();
      if (!producer || producer->isBeforeInBlock(first))
        continue;
      auto collective = dyn_cast<CollectiveOp>(producer);
      if ((collective && !collective.isLocal()) || late.size() > kMostOpsMoved)
        return false;
      late.insert(producer);
    }
  }
  SmallVector<Operation *> ordered(late.getArrayRef().drop_front());
  std::ranges::sort(ordered, &Operation::isBeforeInBlock);
  for (Operation *producer : ordered)
    producer->moveBefore(first);
  return true;
}

} // namespace

void batchCollectives(Block &body, Layouts &layouts) {
  CollectiveOp first;
  CollectiveOp last;
  uint64_t batch = 0;
  for (CollectiveOp op : llvm::to_vector(body.getOps<CollectiveOp>())) {
    op.setBatch(std::nullopt);
    if (!isSmall(op, layouts))
      continue;
    if (first && reachesSparedRanks(op, layouts) == reachesSparedRanks(first, layouts) &&
        prepareOperands(op, first)) {
      op->moveAfter(last);
      if (first == last)
        first.setBatch(batch++);
      op.setBatch(first.getBatch());
    } else {
      first = op;
    }
    last = op;
  }
}

} // namespace sphere
