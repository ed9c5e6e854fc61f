// A small message costs its latency, so small collectives that do not depend on each other are
// moved together and travel as one message to each rank.
//
// A transpose sends a message to every rank, and makes them all wait for each other. So the
// transposes of several fields join up to a larger size, and also across the transposes between
// them: a solver that synthesises and analyses one field after the other then needs two exchanges.

#include "passes/sharding/Collectives.h"

using namespace mlir;

namespace sphere {
namespace {

constexpr int64_t kSmallBytes = int64_t(64) << 10;
/// Moving more ops than this to bring two collectives together would keep too much alive.
constexpr size_t kMostOpsMoved = 8;

/// A transpose with larger messages gains more by travelling while the rank computes another field.
constexpr int64_t kLargestMessageBytes = int64_t(1) << 20;
/// All tensors of a batch, and their packed copies, are in memory at once.
constexpr int64_t kLargestBatchBytes = int64_t(32) << 20;
/// From one transpose to the next, there are two FFTs with their scalings and the work on the grid.
constexpr size_t kMostOpsMovedForTranspose = 48;
/// A transpose looks for company among so many batches of transposes before it.
constexpr size_t kNeighbours = 4;

struct MessageBatch {
  CollectiveOp first, last;
  int64_t bytes;
};

/// Moves what `op` depends on ahead of the batch that starts at `first`, if it can be.
bool prepareOperands(CollectiveOp op, Operation *first, size_t mostMoved) {
  SetVector<Operation *> late;
  late.insert(op);
  for (size_t i = 0; i < late.size(); ++i) {
    for (Value operand : late[i]->getOperands()) {
      Operation *producer = operand.getDefiningOp();
      if (!producer || producer->isBeforeInBlock(first))
        continue;
      auto collective = dyn_cast<CollectiveOp>(producer);
      // An op that is no primitive may send messages of its own.
      if ((collective ? !collective.isLocal()
                      : !isa<Primitive, TableOp, arith::ConstantOp>(producer)) ||
          late.size() > mostMoved)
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

class Batcher {
public:
  explicit Batcher(Layouts &layouts) : layouts(layouts) {}

  void add(CollectiveOp op) {
    int64_t bytes = layouts.get(op).countLargestShard() * getElementBytes(getElementType(op));
    bool isSmall = bytes <= kSmallBytes;
    bool isTranspose = isShortTranspose(op);
    if (op.isLocal() || !(isSmall || isTranspose))
      return;
    for (size_t index : ArrayRef(ofTransposes).take_back(isTranspose ? kNeighbours : 0))
      if (batches[index].bytes + bytes <= kLargestBatchBytes &&
          join(op, bytes, batches[index], kMostOpsMovedForTranspose))
        return;
    if (!isSmall || !lastSmall || !join(op, bytes, batches[*lastSmall], kMostOpsMoved)) {
      batches.push_back({op, op, bytes});
      lastSmall = isSmall ? batches.size() - 1 : lastSmall;
    }
    if (size_t index = isSmall ? *lastSmall : batches.size() - 1;
        isTranspose && (ofTransposes.empty() || ofTransposes.back() < index))
      ofTransposes.push_back(index);
  }

private:
  bool isShortTranspose(CollectiveOp op) {
    if (op.getRoute().getKind() != Collective::AllToAll)
      return false;
    Route route(layouts.getMesh(), layouts.get(op.getInput()), layouts.get(op));
    int64_t peers = layouts.getMesh().countShards(route.getCrossedAxes()) - 1;
    return route.countMostReceived() * getElementBytes(getElementType(op)) <=
           kLargestMessageBytes * peers;
  }

  bool join(CollectiveOp op, int64_t bytes, MessageBatch &batch, size_t mostMoved) {
    if (reachesSparedRanks(op, layouts) != reachesSparedRanks(batch.first, layouts) ||
        !prepareOperands(op, batch.first, mostMoved))
      return false;
    op->moveAfter(batch.last);
    if (batch.first == batch.last)
      batch.first.setBatch(nextNumber++);
    op.setBatch(batch.first.getBatch());
    batch.last = op;
    batch.bytes += bytes;
    return true;
  }

  Layouts &layouts;
  SmallVector<MessageBatch> batches;
  /// These are positions in `batches`: of those with a transpose, and of the last small one.
  SmallVector<size_t> ofTransposes;
  std::optional<size_t> lastSmall;
  uint64_t nextNumber = 0;
};

} // namespace

void batchCollectives(Block &body, Layouts &layouts) {
  Batcher batcher(layouts);
  for (CollectiveOp op : llvm::to_vector(body.getOps<CollectiveOp>())) {
    op.setBatch(std::nullopt);
    batcher.add(op);
  }
}

} // namespace sphere
