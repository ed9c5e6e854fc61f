#include "passes/Passes.h"
#include "passes/loops/Loops.h"
#include "passes/sharding/Collectives.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_OPTIMISECOLLECTIVES
#include "passes/Passes.h.inc"

namespace {

/// Up to this size a message costs only its latency.
constexpr int64_t kFewBytes = 4096;
constexpr int64_t kManyMessages = 16;

class Optimiser {
public:
  explicit Optimiser(func::FuncOp function)
      : body(function.getBody().front()), layouts(function), mesh(layouts.getMesh()) {}

  void run() {
    for (CollectiveOp op : listCollectives())
      joinWithProducer(op);
    eraseNeedless();
    // From the last, since a collective that moves up may take earlier ones along.
    for (Operation *op = body.getTerminator(); op; op = op->getPrevNode()) {
      if (auto collective = dyn_cast<CollectiveOp>(op)) {
        share(collective.getInput());
        hoistCollective(collective, layouts);
      }
    }
    for (Value value : listSources())
      share(value);
    eraseNeedless();
    // A later step stays with its users, so that the first can travel meanwhile.
    for (CollectiveOp op : listCollectives()) {
      CollectiveOp first = reduceInSteps(op);
      auto earlier = getStorage(first.getInput()).getDefiningOp<CollectiveOp>();
      bool isLaterStep = earlier && earlier.getRoute().getKind() == Collective::ReduceScatter;
      if (Operation *producer = first.getInput().getDefiningOp();
          producer && !first.isLocal() && !isLaterStep)
        first->moveAfter(producer);
    }
    batchCollectives(body, layouts);
  }

private:
  SmallVector<CollectiveOp> listCollectives() {
    return llvm::to_vector(body.getOps<CollectiveOp>());
  }

  SetVector<Value> listSources() {
    SetVector<Value> sources;
    for (CollectiveOp op : body.getOps<CollectiveOp>())
      sources.insert(op.getInput());
    return sources;
  }

  void eraseNeedless() {
    SmallVector<CollectiveOp> all = listCollectives();
    for (CollectiveOp op : llvm::reverse(all)) {
      if (!op.getPinned() && layouts.get(op.getInput()) == layouts.get(op))
        op.replaceAllUsesWith(op.getInput());
      if (op->use_empty())
        op.erase();
    }
  }

  /// b(a(x)) -> c(x), which never sends more. If others use a(x), it is sent anyway, and b stays
  /// unless c is free.
  void joinWithProducer(CollectiveOp op) {
    while (auto producer = op.getInput().getDefiningOp<CollectiveOp>()) {
      Route direct(mesh, layouts.get(producer.getInput()), layouts.get(op));
      bool dropsAPin = producer.getPinned() && !op.getPinned() && op.isLocal();
      if (dropsAPin || !direct.isPossible() ||
          !(producer->hasOneUse() || producer.isLocal() || direct.isLocal()))
        return;
      op.setPinned(op.getPinned() || producer.getPinned());
      reroute(layouts, op, producer.getInput());
      if (producer->use_empty())
        producer.erase();
    }
  }

  /// a(x), b(x) -> two slices of one collective that brings what both need.
  void share(Value value) {
    SmallVector<CollectiveOp> users;
    for (Operation *user : value.getUsers())
      if (auto op = dyn_cast<CollectiveOp>(user); op && !op.getPinned())
        users.push_back(op);
    llvm::sort(users, [](CollectiveOp a, CollectiveOp b) {
      return a.isLocal() != b.isLocal() ? b.isLocal() : a->isBeforeInBlock(b);
    });
    while (!users.empty() && !users.front().isLocal()) {
      Layout all = layouts.get(users.front());
      SmallVector<Operation *> group;
      llvm::erase_if(users, [&](CollectiveOp op) {
        std::optional<Layout> both = uniteNeeds(mesh, layouts.get(value), all, layouts.get(op));
        if (both) {
          all = *both;
          group.push_back(op);
        }
        return both.has_value();
      });
      if (group.size() == 1)
        continue;
      Value shared =
          bring(layouts, value, all, *std::ranges::min_element(group, &Operation::isBeforeInBlock));
      for (Operation *op : group)
        reroute(layouts, cast<CollectiveOp>(op), shared);
    }
  }

  /// A small tensor is reduced over one mesh axis at a time, which saves messages. For a larger one
  /// among P ranks, a reduce-scatter and an all-gather send 2 / P of what a direct all-reduce does,
  /// and one rank that is to hold the whole sum likewise receives less. Returns the first step.
  CollectiveOp reduceInSteps(CollectiveOp op) {
    Layout halfway = layouts.get(op.getInput());
    Shape axes = Route(mesh, halfway, layouts.get(op)).getReducedAxes();
    int64_t ranks = mesh.countShards(axes);
    int64_t bytes = halfway.countLargestShard() * getElementBytes(getElementType(op));
    Split *longest = std::ranges::max_element(halfway.splits, {}, [](const Split &split) {
      return split.isSharded() ? 0 : split.getExtent();
    });
    bool canScatter =
        longest != halfway.splits.end() && !longest->isSharded() && longest->getExtent() >= ranks;
    bool isWholeSomewhere = op.getRoute().getKind() == Collective::AllReduce ||
                            layouts.get(op).countLargestShard() == countElements(op);
    if (axes.size() > 1 && ranks > kManyMessages && bytes <= kFewBytes)
      axes = {axes.back()};
    else if (isWholeSomewhere && canScatter && ranks > 2 && bytes > kFewBytes)
      *longest = Split::evenly(mesh, axes, longest->getExtent());
    else
      return op;
    llvm::erase_if(halfway.partial, [&](int64_t axis) { return llvm::is_contained(axes, axis); });
    if (halfway.partial.empty())
      halfway = halfway.withoutPartial();
    auto first = bring(layouts, op.getInput(), halfway, op).getDefiningOp<CollectiveOp>();
    reroute(layouts, op, first);
    reduceInSteps(op);
    return first;
  }

  Block &body;
  Layouts layouts;
  const Mesh &mesh;
};

struct OptimiseCollectivesPass final : impl::OptimiseCollectivesBase<OptimiseCollectivesPass> {
  void runOnOperation() override {
    Layouts layouts(getOperation());
    if (layouts.isSerial())
      return;
    if (failed(verifyConnected(getOperation(), layouts)))
      signalPassFailure();
    else
      llvm::for_each(listGraphs(getOperation()), optimiseCollectives);
  }
};

} // namespace

void optimiseCollectives(func::FuncOp function) {
  hoistInvariants(function);
  Optimiser(function).run();
}

} // namespace sphere
