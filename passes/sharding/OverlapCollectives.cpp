#include "passes/Passes.h"
#include "passes/sharding/Collectives.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_OVERLAPCOLLECTIVES
#include "passes/Passes.h.inc"

namespace {

SmallVector<CollectiveOp> listCommunicating(Block &body) {
  return llvm::filter_to_vector(body.getOps<CollectiveOp>(),
                                [](CollectiveOp op) { return !op.isLocal(); });
}

bool isReshapedMessage(Operation *op) {
  return isAlias(op) && getStorage(op->getResult(0)).getDefiningOp<CollectiveOp>();
}

/// Neighbours travel together if they are of one batch, or if they are the edges of one tensor.
bool joins(ArrayRef<CollectiveOp> group, CollectiveOp op, Layouts &layouts) {
  CollectiveOp last = group.back();
  return op->getPrevNode() == last &&
         reachesSparedRanks(op, layouts) == reachesSparedRanks(last, layouts) &&
         !llvm::is_contained(group, op.getInput().getDefiningOp<CollectiveOp>()) &&
         (op.getBatch() && last.getBatch() ? op.getBatch() == last.getBatch()
                                           : op.getInput() == last.getInput());
}

void replaceByStartAndWait(ArrayRef<CollectiveOp> group) {
  SmallVector<Value> inputs;
  SmallVector<Value> results;
  SmallVector<Attribute> routes;
  for (CollectiveOp op : group) {
    inputs.push_back(op.getInput());
    results.push_back(op);
    routes.push_back(op.getRoute());
  }
  // The wait for an operand may have come to stand inside the group.
  ImplicitLocOpBuilder builder(group.front()->getLoc(), group.back());
  auto start = StartOp::create(builder, inputs, builder.getArrayAttr(routes));
  builder.setInsertionPoint(findFirstUser(results));
  auto wait = WaitOp::create(builder, ValueRange(results).getTypes(), start);
  for (auto [result, arrived] : llvm::zip(results, wait.getTensors())) {
    result.replaceAllUsesWith(arrived);
    result.getDefiningOp()->erase();
  }
}

struct OverlapCollectivesPass final : impl::OverlapCollectivesBase<OverlapCollectivesPass> {
  using OverlapCollectivesBase::OverlapCollectivesBase;

  void runOnOperation() override {
    Layouts layouts(getOperation());
    if (layouts.isSerial())
      return;
    if (failed(verifyConnected(getOperation(), layouts))) {
      signalPassFailure();
      return;
    }
    for (func::FuncOp graph : listGraphs(getOperation()))
      overlap(graph.front(), layouts);
  }

  void overlap(Block &body, Layouts &layouts) {
    TargetAttr target = getTarget(getOperation());
    int64_t nextBatch = 0;
    for (CollectiveOp op : body.getOps<CollectiveOp>())
      nextBatch = std::max(nextBatch, int64_t(op.getBatch().value_or(0)) + 1);
    for (CollectiveOp op : listCommunicating(body)) {
      if (op.getBatch())
        continue;
      if (target.isCuda() && op.getRoute().getKind() == Collective::AllToAll)
        splitIntoChunks(op, layouts, target, chunks, nextBatch);
      else
        splitInterior(op, layouts);
    }
    // A slice or a reshape is a use, and must not bring a wait forward.
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(llvm::reverse(body))))
      if (auto slice = dyn_cast<CollectiveOp>(op); slice ? slice.isLocal() : isReshapedMessage(op))
        op->moveBefore(findFirstUser(op->getResult(0)));

    SmallVector<SmallVector<CollectiveOp>> groups;
    for (CollectiveOp op : listCommunicating(body)) {
      if (groups.empty() || !joins(groups.back(), op, layouts))
        groups.emplace_back();
      groups.back().push_back(op);
    }
    llvm::for_each(groups, replaceByStartAndWait);
  }
};

} // namespace
} // namespace sphere
