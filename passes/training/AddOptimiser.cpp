#include "dialect/analysis/Graph.h"
#include "passes/Passes.h"
#include "passes/training/StepBuilder.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_ADDOPTIMISER
#include "passes/Passes.h.inc"

namespace {

/// The update of one weight. The parts of a complex one are trained as separate numbers.
class Update {
public:
  Update(func::FuncOp function, BlockArgument weight, Value gradient)
      : b(function), weight(weight),
        sharding(function.getArgAttr(weight.getArgNumber(), kShardingAttr)) {
    b.setLoc(weight.getLoc());
    old = asReal(weight);
    direction = asReal(gradient);
  }

  void decay(double factor) {
    if (factor != 0)
      direction = arith::AddFOp::create(b, direction, scale(factor, old));
  }

  void applySgd(double momentum) {
    if (momentum != 0)
      direction = accumulate("momentum", momentum, direction);
    descend(kLearningRateName);
  }

  void applyAdam(double beta1, double beta2, double epsilon) {
    Value first = accumulate("first_moment", beta1, scale(1 - beta1, direction));
    Value squares = arith::MulFOp::create(b, scale(1 - beta2, direction), direction);
    Value size = math::SqrtOp::create(b, accumulate("second_moment", beta2, squares));
    size = arith::DivFOp::create(b, size, b.getScalar(kSecondCorrectionName, old));
    size = arith::AddFOp::create(b, size, b.fill(epsilon, old));
    direction = arith::DivFOp::create(b, first, size);
    descend(kStepSizeName);
  }

private:
  Value asReal(Value value) {
    if (!isComplex(value))
      return value;
    return AsRealOp::create(b, RankedTensorType::get(getStoredShape(value), getRealType(value)),
                            value);
  }

  void replace(BlockArgument argument, Value parts) {
    if (isComplex(argument))
      parts = AsComplexOp::create(b, argument.getType(), parts);
    b.addUpdate(argument, parts);
  }

  Value scale(double factor, Value value) {
    return arith::MulFOp::create(b, b.fill(factor, value), value);
  }

  /// Adds state like the weight, and makes it `kept state + term`.
  Value accumulate(StringRef kind, double kept, Value term) {
    BlockArgument state =
        b.addArgument(kReservedPrefix + kind + "." + b.getName(weight), weight.getType(), sharding);
    Value sum = arith::AddFOp::create(b, scale(kept, asReal(state)), term);
    replace(state, sum);
    return sum;
  }

  void descend(StringRef rate) {
    Value step = arith::MulFOp::create(b, b.getScalar(rate, old), direction);
    replace(weight, arith::SubFOp::create(b, old, step));
  }

  StepBuilder b;
  BlockArgument weight;
  Attribute sharding;
  /// Both are real.
  Value old, direction;
};

struct AddOptimiserPass final : impl::AddOptimiserBase<AddOptimiserPass> {
  using AddOptimiserBase::AddOptimiserBase;

  void runOnOperation() override {
    if (failed(verifyGraph(getOperation())) || failed(addOptimiser(getOperation())))
      signalPassFailure();
  }

  LogicalResult addOptimiser(func::FuncOp function) {
    if (optimiser != "sgd" && optimiser != "adam")
      return function.emitError() << "there is no optimiser '" << optimiser.getValue()
                                  << "'; expected sgd or adam";
    Operation *terminator = function.getBody().front().getTerminator();
    SmallVector<std::pair<BlockArgument, Value>> gradients;
    BitVector marked(function.getNumResults());
    for (auto [index, result] : llvm::enumerate(terminator->getOperands())) {
      if (auto weight = function.getResultAttrOfType<IntegerAttr>(index, kGradientOfAttr)) {
        gradients.emplace_back(function.getArgument(weight.getInt()), result);
        marked.set(index);
      }
    }
    if (gradients.empty())
      return function.emitError("no result is a gradient; run --sphere-add-gradients first");
    terminator->eraseOperands(marked);
    (void)function.eraseResults(marked);

    for (auto [weight, gradient] : gradients) {
      Update update(function, weight, gradient);
      update.decay(weightDecay);
      if (optimiser == "sgd")
        update.applySgd(momentum);
      else
        update.applyAdam(beta1, beta2, epsilon);
    }
    return success();
  }
};

} // namespace
} // namespace sphere
