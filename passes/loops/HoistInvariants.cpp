// Work that is the same in every trip is done once, in front of the loop. The opposite holds for
// what costs a kernel nothing, such as a broadcast. In front of the loop, it would have to be
// stored.

#include "passes/loops/LoopDraft.h"
#include "passes/loops/Loops.h"

using namespace mlir;

namespace sphere {
namespace {

/// Returns whether the kernels that read the result of `op` can read its operand just as well.
bool isFree(Operation *op) {
  auto primitive = dyn_cast<Primitive>(op);
  if (!primitive)
    return isa<TableOp, arith::ConstantOp>(op);
  Traits traits = primitive.getTraits();
  auto isSmaller = [&](Value operand) {
    return countElements(operand) < countElements(op->getResult(0));
  };
  return isAlias(op) || primitive.isView() || traits.widens ||
         (traits.access == Access::Pointwise && primitive.countOperations() == 0 &&
          llvm::all_of(op->getOperands(), isSmaller));
}

/// If `op` gives the same all along some axes, this computes it without them, and returns a
/// broadcast of that. Otherwise it returns `op`.
Operation *separateBroadcast(MapOp op) {
  SetVector<int64_t> used;
  for (unsigned operand = 0; operand < op.getNumOperands(); ++operand)
    used.insert_range(op.getAxesOf(operand));
  Shape axes = used.takeVector();
  llvm::sort(axes);
  Shape shape = llvm::map_to_vector(axes, [&](int64_t axis) { return getShape(op)[axis]; });
  if (isFree(op) || product(shape) == countElements(op))
    return op;
  PrimitiveBuilder builder(op);
  auto small = cast<MapOp>(builder.clone(*op));
  small.getResult().setType(op.getType().clone(shape));
  SmallVector<Attribute> lists;
  for (unsigned operand = 0; operand < op.getNumOperands(); ++operand)
    lists.push_back(builder.getDenseI64ArrayAttr(
        llvm::map_to_vector(op.getAxesOf(operand), [&](int64_t axis) -> int64_t {
          return llvm::find(axes, axis) - axes.begin();
        })));
  small.setOperandAxesAttr(builder.getArrayAttr(lists));
  return builder.map(getShape(op), {{small, axes}}, [](ValueRange x) { return x[0]; })
      .getDefiningOp();
}

/// Returns whether a kernel must write `value` anew in each trip, for its user to keep or destroy.
bool isWrittenInPlace(Value value) {
  return llvm::any_of(value.getUsers(), [](Operation *user) {
    if (auto kernel = dyn_cast<KernelOp>(user))
      return getTraits(kernel.getRoot()).access == Access::Destructive;
    return isAlias(user) ? isWrittenInPlace(user->getResult(0))
                         : isa<func::ReturnOp, AssembleOp>(user);
  });
}

class Hoisting {
public:
  explicit Hoisting(LoopOp loop) : isSharded(hasShardings(loop)), draft(loop) {}

  bool run() {
    for (Operation &op : llvm::make_early_inc_range(draft.getBody().without_terminator())) {
      if (!canMove(&op))
        continue;
      if (stays(&op))
        staying.insert(&op);
      else
        hoist(&op);
    }
    // Outside, an op has the placement that suits its users there.
    if (!isSharded)
      for (Operation &op : draft.getBody())
        sinkOperands(&op);
    draft.finish();
    return hasChanged;
  }

private:
  bool isOutside(Value value) { return value.getParentBlock() != &draft.getBody(); }

  bool canMove(Operation *op) {
    return isMemoryEffectFree(op) && !isa<AssembleOp>(op) &&
           llvm::all_of(op->getOperands(), [&](Value operand) {
             return isOutside(operand) || staying.contains(operand.getDefiningOp());
           });
  }

  bool stays(Operation *op) {
    if (isa<KernelOp>(op))
      return llvm::any_of(op->getResults(), isWrittenInPlace);
    if (auto collective = dyn_cast<CollectiveOp>(op))
      return collective.isLocal() && !isOutside(collective.getInput());
    return isFree(op) || getTraits(op).expands;
  }

  /// Puts a copy of `op` in front of the loop, with copies of the operands that stay inside.
  Operation *copyOut(Operation *op) {
    IRMapping mapping;
    for (Value operand : op->getOperands()) {
      if (isOutside(operand))
        continue;
      if (!copies.contains(operand))
        copies.map(operand.getDefiningOp()->getResults(),
                   copyOut(operand.getDefiningOp())->getResults());
      mapping.map(operand, copies.lookup(operand));
    }
    return OpBuilder(draft.getOp()).clone(*op, mapping);
  }

  void hoist(Operation *op) {
    op->replaceAllUsesWith(copyOut(op));
    eraseWithUnusedOperands(op);
    hasChanged = true;
  }

  void eraseWithUnusedOperands(Operation *op) {
    SetVector<Operation *> producers;
    for (Value operand : op->getOperands())
      producers.insert(operand.getDefiningOp());
    for (Value result : op->getResults())
      copies.erase(result);
    staying.erase(op);
    op->erase();
    for (Operation *producer : producers)
      if (staying.contains(producer) && producer->use_empty())
        eraseWithUnusedOperands(producer);
  }

  void sinkOperands(Operation *user) {
    for (OpOperand &use : user->getOpOperands()) {
      Operation *producer = isOutside(use.get()) ? use.get().getDefiningOp() : nullptr;
      if (!producer)
        continue;
      if (!sunk.contains(use.get())) {
        auto map = dyn_cast<MapOp>(producer);
        producer = map ? separateBroadcast(map) : producer;
        if (!isFree(producer))
          continue;
        Operation *copy = OpBuilder(user).clone(*producer);
        sinkOperands(copy);
        sunk[use.get()] = copy->getResult(0);
        hasChanged = true;
      }
      use.set(sunk[use.get()]);
    }
  }

  bool isSharded;
  LoopDraft draft;
  /// These are the same in every trip, but stay in the body.
  DenseSet<Operation *> staying;
  IRMapping copies;
  DenseMap<Value, Value> sunk;
  bool hasChanged = false;
};

} // namespace

bool hoistInvariants(func::FuncOp graph) {
  bool hasChanged = false;
  for (LoopOp loop : llvm::make_early_inc_range(graph.getOps<LoopOp>()))
    hasChanged |= Hoisting(loop).run();
  return hasChanged;
}

} // namespace sphere
