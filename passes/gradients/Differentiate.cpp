#include "passes/Passes.h"
#include "passes/cublas/ShareFeatures.h"
#include "passes/gradients/Adjoints.h"
#include "passes/gradients/BackwardPass.h"
#include "passes/gradients/Checkpoints.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_DIFFERENTIATE
#include "passes/Passes.h.inc"

namespace {

/// Replaces `gradient` ops of one output and seed by a backward pass, in front of the first.
LogicalResult answer(ArrayRef<GradientOp> requests, const BackwardPass::Settings &settings) {
  GradientOp first = requests.front();
  auto variables =
      llvm::map_to_vector(requests, [](GradientOp op) -> Value { return op.getInput(); });
  addCheckpoints(first, first.getOutput(), variables, settings.checkpointing);
  BackwardPass pass(first, settings);
  PrimitiveBuilder builder(first);
  Value seed = first.getSeed();
  Value one = seed ? nullptr : builder.fill({}, getElementType(first.getOutput()), 1);
  pass.seed(first.getOutput(), seed ? seed : one);
  FailureOr<SmallVector<Value>> gradients = pass.run(variables);
  if (failed(gradients))
    return failure();
  for (auto [index, gradient] : llvm::enumerate(*gradients)) {
    GradientOp request = requests[index];
    builder.setLoc(request.getLoc());
    request.replaceAllUsesWith(
        gradient ? gradient : builder.fill(getShape(request), getElementType(request), 0));
  }
  for (GradientOp request : requests)
    request.erase();
  return success();
}

struct DifferentiatePass final : impl::DifferentiateBase<DifferentiatePass> {
  using DifferentiateBase::DifferentiateBase;

  void getDependentDialects(DialectRegistry &registry) const override {
    DifferentiateBase::getDependentDialects(registry);
    registerAdjoints(registry);
  }

  void runOnOperation() override {
    // A loop's own gradients come first, since an outer one copies its body.
    for (func::FuncOp graph : listGraphs(getOperation()))
      if (failed(differentiate(graph)))
        return signalPassFailure();
    if (TargetAttr target = getTarget(getOperation(), defaultsToCuda); target.isCuda())
      for (func::FuncOp graph : listGraphs(getOperation()))
        cublas::shareFeatures(graph, target);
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
      if (failed(answer(requests, {getTarget(function, defaultsToCuda),
                                   {checkpointLevels, stacksResults},
                                   first.getLoc()})))
        return failure();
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
    return success();
  }
};

} // namespace
} // namespace sphere
