// A backward pass stacks every carried value of a loop, and repeats all of its body. This removes
// the part of that, and of a user's loop, which nothing needs.

#include "passes/loops/LoopDraft.h"
#include "passes/loops/Loops.h"

using namespace mlir;

namespace sphere {
namespace {

class Pruning {
public:
  explicit Pruning(Block &body) {
    needed.insert_range(body.back().getOperands());
    for (Operation &op : llvm::reverse(body))
      addSources(&op, needed);
  }

  /// Goes backwards, so that what is not needed has lost its uses when its turn comes.
  void prune(Block &body) {
    auto ops = llvm::to_vector(llvm::make_pointer_range(body.without_terminator()));
    for (Operation *op : llvm::reverse(ops)) {
      if (op->use_empty() && (isa<TapOp>(op) || isMemoryEffectFree(op)))
        op->erase();
      else if (auto loop = dyn_cast<LoopOp>(op))
        prune(loop);
    }
  }

  bool hasChanged = false;

private:
  void prune(LoopOp loop) {
    size_t ports = loop.getNumOperands() + loop.getNumResults();
    LoopDraft draft(loop);
    for (unsigned i = draft.countResults(); i-- > 0;)
      if (draft.getReplaced(i).use_empty() &&
          (i >= draft.getCarried().size() || !needed.contains(draft.getCarried()[i].inner)))
        draft.drop(i);
    prune(draft.getBody());
    dropRepeatedPorts(draft);
    loop = draft.finish();
    hasChanged |= loop.getNumOperands() + loop.getNumResults() != ports;
  }

  void dropRepeatedPorts(LoopDraft &draft) {
    DenseMap<Value, Value> entries;
    for (LoopDraft::Port port : draft.getScanned())
      if (auto [first, isNew] = entries.try_emplace(port.outer, port.inner); !isNew)
        port.inner.replaceAllUsesWith(first->second);
    DenseMap<Value, Value> stacks;
    for (unsigned i = draft.countResults(); i-- > draft.getCarried().size();) {
      if (auto [last, isNew] = stacks.try_emplace(draft.getYielded(i), draft.getReplaced(i));
          !isNew) {
        draft.getReplaced(i).replaceAllUsesWith(last->second);
        draft.drop(i);
      }
    }
    // A carried value that the body passes on unchanged is a shared one.
    for (unsigned i = draft.getCarried().size(); i-- > 0;) {
      LoopDraft::Port port = draft.getCarried()[i];
      if (draft.getYielded(i) != port.inner)
        continue;
      draft.getReplaced(i).replaceAllUsesWith(port.outer);
      draft.drop(i);
      port.inner.replaceAllUsesWith(port.outer);
    }
  }

  ValueSet needed;
};

} // namespace

bool pruneLoops(func::FuncOp graph) {
  if (graph.getOps<LoopOp>().empty())
    return false;
  Pruning pruning(graph.front());
  pruning.prune(graph.front());
  return pruning.hasChanged;
}

} // namespace sphere
