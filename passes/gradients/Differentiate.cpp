#include "passes/Passes.h"
#include "passes/cublas/ShareFeatures.h"
#include "passes/gradients/Adjoints.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_DIFFERENTIATE
#include "passes/Passes.h.inc"

namespace {

/// One backward pass, for `gradient` ops of one output and seed. It goes in front of the first.
class BackwardPass {
public:
  BackwardPass(ArrayRef<GradientOp> requests, TargetAttr target)
      : requests(requests), first(requests.front()), builder(first), target(target) {}

  LogicalResult run() {
    Value output = first.getOutput();
    SmallVector<Operation *> path = findDependentOps();
    terms[output] = {first.getSeed() ? Value(first.getSeed())
                                     : builder.fill({}, getElementType(output), 1)};
    for (Operation *op : llvm::reverse(path))
      if (failed(visit(op)))
        return failure();
    for (GradientOp request : requests) {
      Value gradient = getCotangent(request.getInput());
      builder.setLoc(request.getLoc());
      request.replaceAllUsesWith(
          gradient ? gradient : builder.fill(getShape(request), getElementType(request), 0));
    }
    return success();
  }

private:
  SmallVector<Operation *> findDependentOps() {
    for (GradientOp request : requests)
      dependent.insert(request.getInput());
    SmallVector<Operation *> ops;
    for (Operation &op : llvm::make_range(first->getBlock()->begin(), first->getIterator())) {
      if (llvm::none_of(op.getOperands(), [&](Value value) { return dependent.contains(value); }))
        continue;
      ops.push_back(&op);
      for (Value result : op.getResults())
        if (!isa<RankedTensorType>(result.getType()) ||
            (getRealType(result).isFloat() && countElements(result) > 0))
          dependent.insert(result);
    }
    return ops;
  }

  /// Null if it is zero.
  Value getCotangent(Value value) {
    SmallVector<Value> &list = terms[value];
    if (list.size() > 1)
      list = {addAll(builder, list)};
    return list.empty() ? Value() : list.front();
  }

  LogicalResult visit(Operation *op) {
    builder.setLoc(op->getLoc());
    builder.precision = PrimitiveBuilder::getPrecision(op);
    // No op with several results has a rule, so any of their cotangents leads to the error.
    Value cotangent;
    for (Value result : op->getResults())
      if (!cotangent && dependent.contains(result))
        cotangent = getCotangent(result);
    auto wanted = llvm::map_to_vector(op->getOperands(),
                                      [&](Value operand) { return dependent.contains(operand); });
    for (auto [index, operand] : llvm::enumerate(op->getOperands())) {
      if (!cotangent || !wanted[index])
        continue;
      Pull pull{builder, target, unsigned(index), cotangent, operand, wanted};
      auto rule = dyn_cast<Differentiable>(op);
      Value term = rule ? rule.pullBack(pull) : Value();
      if (!term)
        return op->emitError("this op has no derivative").attachNote(first.getLoc())
               << "this gradient needs one";
      terms[pull.receiver].push_back(term);
    }
    return success();
  }

  ArrayRef<GradientOp> requests;
  GradientOp first;
  PrimitiveBuilder builder;
  TargetAttr target;
  DenseSet<Value> dependent;
  DenseMap<Value, SmallVector<Value>> terms;
};

struct DifferentiatePass final : impl::DifferentiateBase<DifferentiatePass> {
  using DifferentiateBase::DifferentiateBase;

  void getDependentDialects(DialectRegistry &registry) const override {
    DifferentiateBase::getDependentDialects(registry);
    registerAdjoints(registry);
  }

  void runOnOperation() override {
    if (failed(differentiate(getOperation())))
      signalPassFailure();
  }

  LogicalResult differentiate(func::FuncOp function) {
    auto pending = llvm::to_vector(function.getOps<GradientOp>());
    for (GradientOp op : pending)
      if (!op.getInput().getDefiningOp<TapOp>() || isComplex(op.getOutput()))
        return op.emitOpError("is not decomposed; run --sphere-decompose first");
    while (!pending.empty()) {
      GradientOp first = pending.front();
      auto isAlike = [output = first.getOutput(), seed = first.getSeed()](GradientOp op) {
        return op.getOutput() == output && op.getSeed() == seed;
      };
      auto requests = llvm::filter_to_vector(pending, isAlike);
      llvm::erase_if(pending, isAlike);
      if (failed(BackwardPass(requests, getTarget(function, defaultsToCuda)).run()))
        return failure();
      for (GradientOp request : requests)
        request.erase();
    }
    for (TapOp tap : llvm::make_early_inc_range(function.getOps<TapOp>())) {
      tap.replaceAllUsesWith(tap.getInput());
      tap.erase();
    }
    for (KnownOp known : llvm::make_early_inc_range(function.getOps<KnownOp>())) {
      Operation *producer = known.getGiven().getDefiningOp();
      known.replaceAllUsesWith(known.getGiven());
      known.getComputed().replaceUsesWithIf(known.getGiven(), [&](OpOperand &use) {
        return !producer || producer->isBeforeInBlock(use.getOwner());
      });
      known.erase();
    }
    if (TargetAttr target = getTarget(function, defaultsToCuda); target.isCuda())
      cublas::shareFeatures(function, target);
    return success();
  }
};

} // namespace
} // namespace sphere
