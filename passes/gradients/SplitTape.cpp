// Both halves are compiled from the whole function, and are cut only once it has its shardings. So
// two separate compiles agree on what is saved, and on where it lies.

#include "dialect/analysis/Graph.h"
#include "dialect/sharding/Layout.h"
#include "passes/Passes.h"
#include "passes/gradients/Checkpoints.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_SPLITTAPE
#include "passes/Passes.h.inc"

namespace {

/// The ops that `values` come from, without going behind those that `stops` accepts.
DenseSet<Operation *> findSources(ValueRange values, function_ref<bool(Operation *)> stops) {
  DenseSet<Operation *> found;
  for (SmallVector<Value> pending(values); !pending.empty();)
    if (Operation *op = pending.pop_back_val().getDefiningOp();
        op && found.insert(op).second && !stops(op))
      llvm::append_range(pending, op->getOperands());
  return found;
}

class Tape {
public:
  Tape(func::FuncOp function, unsigned resultCount)
      : function(function), layouts(function), body(function.getBody().front()),
        resultCount(resultCount), argumentCount(function.getNumArguments() - resultCount) {
    OperandRange results = body.getTerminator()->getOperands();
    DenseSet<Operation *> forward =
        findSources(results.take_front(resultCount), [](Operation *) { return false; });
    auto isSaved = [&](Operation *op) { return forward.contains(op) && !isCheaperToRepeat(op); };
    DenseSet<Operation *> backward = findSources(results.drop_front(resultCount), isSaved);
    auto isBackwardUse = [&](OpOperand &use) {
      Operation *user = use.getOwner();
      return isa<func::ReturnOp>(user) ? use.getOperandNumber() >= resultCount
                                       : backward.contains(user) && !isSaved(user);
    };
    for (Operation &op : body)
      for (Value result : op.getResults())
        if (isSaved(&op) && llvm::any_of(result.getUses(), isBackwardUse))
          saved.push_back(result);

    runtime::Signature signature = getSignature(function);
    for (auto &info : llvm::concat<runtime::TensorInfo>(signature.inputs, signature.outputs))
      names.insert(info.name);
  }

  LogicalResult keepForward() {
    eraseResults(resultCount, function.getNumResults());
    for (Value value : saved) {
      (void)function.insertResult(function.getNumResults(), value.getType(), describe(value));
      body.getTerminator()->insertOperands(body.getTerminator()->getNumOperands(), value);
    }
    eraseDeadOps();
    for (Value cotangent : function.getArguments().drop_front(argumentCount))
      if (!cotangent.use_empty())
        return function.emitError("has results that depend on their cotangents");
    BitVector cotangents(function.getNumArguments());
    return function.eraseArguments(cotangents.set(argumentCount, cotangents.size()));
  }

  void keepBackward() {
    eraseResults(0, resultCount);
    for (auto [i, value] : llvm::enumerate(saved)) {
      (void)function.insertArgument(argumentCount + i, value.getType(), describe(value),
                                    value.getLoc());
      value.replaceAllUsesWith(function.getArgument(argumentCount + i));
    }
    eraseDeadOps();
  }

private:
  void eraseResults(unsigned begin, unsigned end) {
    BitVector erased(function.getNumResults());
    (void)function.eraseResults(erased.set(begin, end));
    body.getTerminator()->eraseOperands(erased);
  }

  void eraseDeadOps() {
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
      if (op.use_empty() && !isa<func::ReturnOp>(op))
        op.erase();
  }

  DictionaryAttr describe(Value value) {
    std::string name;
    do
      name = "saved" + std::to_string(nextNumber++);
    while (names.contains(name));
    NamedAttrList attributes;
    attributes.set(kNameAttr, StringAttr::get(function.getContext(), name));
    if (!layouts.isSerial()) {
      const Layout &layout = layouts.get(value);
      attributes.set(
          kShardingAttr,
          layouts.getAttr(layout.reduction == Reduction::Sum ? layout : layout.withoutPartial()));
    }
    return attributes.getDictionary(function.getContext());
  }

  func::FuncOp function;
  Layouts layouts;
  Block &body;
  unsigned resultCount, argumentCount;
  SmallVector<Value> saved;
  llvm::StringSet<> names;
  int64_t nextNumber = 0;
};

struct SplitTapePass final : impl::SplitTapeBase<SplitTapePass> {
  void runOnOperation() override {
    if (failed(split(getOperation())))
      signalPassFailure();
  }

  static LogicalResult split(func::FuncOp function) {
    bool isForward = function->hasAttr(kForwardAttr);
    auto results =
        cast_or_null<IntegerAttr>(function->removeAttr(isForward ? kForwardAttr : kBackwardAttr));
    if (!results)
      return success();
    auto count = uint64_t(results.getInt());
    if (count > std::min(function.getNumResults(), function.getNumArguments()))
      return function.emitError("has no cotangent for each of its results");
    if (!function.getOps<GradientOp>().empty())
      return function.emitError("has gradient ops; run --sphere-differentiate first");
    Tape tape(function, count);
    if (isForward)
      return tape.keepForward();
    tape.keepBackward();
    return success();
  }
};

} // namespace
} // namespace sphere
