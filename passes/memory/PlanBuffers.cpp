#include "dialect/analysis/Graph.h"
#include "passes/Passes.h"
#include "passes/memory/Arena.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_PLANBUFFERS
#include "passes/Passes.h.inc"

namespace {

struct PlanBuffersPass final : impl::PlanBuffersBase<PlanBuffersPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (failed(verifyGraph(function))) {
      signalPassFailure();
      return;
    }
    for (func::FuncOp graph : listGraphs(function))
      plan(graph);
  }

  void plan(func::FuncOp function) {
    Block &body = function.getBody().front();
    DenseMap<Operation *, Shape> offsets;
    for (Operation &op : body)
      if (Operation *owner = getWritten(&op))
        offsets.try_emplace(owner,
                            isa<LoopOp>(owner) ? LoopSlots(cast<LoopOp>(owner)).body + 1
                                               : owner->getNumResults(),
                            -1);
    std::vector<Lifetime> lifetimes = listLifetimes(body);
    Arena arena(lifetimes);
    for (auto [lifetime, offset] : llvm::zip(lifetimes, arena.offsets))
      offsets[lifetime.owner][lifetime.slot] = offset;
    for (auto &[owner, ofResults] : offsets)
      owner->setAttr(kArenaOffsetsAttr, DenseI64ArrayAttr::get(&getContext(), ofResults));
    function->setAttr(kArenaBytesAttr, Builder(function).getI64IntegerAttr(arena.bytes));
  }
};

} // namespace
} // namespace sphere
