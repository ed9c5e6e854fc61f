#include "passes/kfac/LayerStep.h"

#include "dialect/model/Triangles.h"
#include "passes/gradients/Taps.h"

using namespace mlir;

namespace sphere::kfac {
namespace {

/// What a failed inversion multiplies the damping by.
constexpr double kDampingGrowth = 10;

} // namespace

LayerStep::LayerStep(func::FuncOp function, const Layer &layer, const Options &options)
    : layer(layer), form(*layer.form), options(options), b(function, layer),
      sides({Side{"A", layer.countInputs()}, Side{"G", form.outputs}}) {}

BlockArgument LayerStep::addPackedState(const Side &side, StringRef part, bool isAtOwner) {
  return b.addState(side.letter + part, {form.blocks, countTriangle(side.order)}, isAtOwner);
}

LogicalResult LayerStep::computeFactors() {
  GradientOp ofWeight = layer.ofWeight;
  Value error = GradientOp::create(b, ofWeight.getOutput(), form.output, ofWeight.getSeed());
  b.startPhase(Phase::Factors);
  FailureOr<Value> ofInputs = form.computeInputFactor(b, layer);
  if (failed(ofInputs))
    return failure();
  Value ofErrors = form.computeErrorFactor(b, error);
  sides[0].factor = b.sendToOwner(*ofInputs);
  sides[1].factor = b.sendToOwner(ofErrors);
  return success();
}

void LayerStep::average() {
  b.startPhase(Phase::Inverses);
  for (Side &side : sides) {
    BlockArgument old = addPackedState(side, "_avg", /*isAtOwner=*/true);
    side.scale = b.addState(side.letter + "_scale", form.blocks, /*isAtOwner=*/true);
    Value one = b.fill(1, side.scale);
    Value kept = b.multiply(options.kroneckerDecay, arith::MinimumFOp::create(b, side.scale, one));
    Value mixed =
        b.add(b.multiply(kept, old), b.multiply(arith::SubFOp::create(b, one, kept), side.factor));
    side.factorProbe = b.sum(side.factor, 1);
    side.average = b.ifFinite(side.factorProbe, mixed, old);
    b.addUpdate(old, side.average);
  }
}

Value LayerStep::computePi() {
  auto getMeanOfDiagonal = [&](const Side &side) {
    Value trace = b.einsum("gii->g", b.unpack(side.average), form.blocks);
    return b.multiply(1 / double(side.order), trace);
  };
  Value ofInputs = getMeanOfDiagonal(sides[0]);
  Value ratio = arith::DivFOp::create(b, ofInputs, getMeanOfDiagonal(sides[1]));
  Value pi = math::SqrtOp::create(b, ratio);
  // The logarithm is not finite if either trace is 0.
  return b.ifFinite(math::LogOp::create(b, pi), pi, b.fill(1, pi));
}

void LayerStep::invert() {
  Value ofInputs = b.getScalar(kInputDampingName, sides[0].scale);
  Value ofErrors = b.getScalar(kErrorDampingName, sides[1].scale);
  if (options.usesPi) {
    Value pi = computePi();
    ofInputs = b.multiply(ofInputs, pi);
    ofErrors = arith::DivFOp::create(b, ofErrors, pi);
  }
  for (auto [side, damping] : llvm::zip(sides, std::array{ofInputs, ofErrors}))
    side.inverse =
        KfacInverseOp::create(b, side.average.getType(), side.average,
                              b.multiply(getDampingScale(side), damping), options.usesEigenvalues);
}

Value LayerStep::getDampingScale(const Side &side) {
  return arith::MaximumFOp::create(b, side.scale, b.fill(1, side.scale));
}

void LayerStep::adoptInverses() {
  for (Side &side : sides)
    adoptInverse(side);
}

void LayerStep::adoptInverse(Side &side) {
  auto number = [&](double value) { return b.fill(value, side.scale); };
  Value scale = getDampingScale(side);
  Value fresh = side.inverse;
  Value probe = b.sum(fresh, 1);
  b.addUpdate(side.scale, b.ifFinite(probe, b.ifFinite(side.factorProbe, scale, side.scale),
                                     b.multiply(kDampingGrowth, scale)));
  Value faults = b.add(b.ifFinite(side.factorProbe, number(0), number(kFactorNotFinite)),
                       b.ifFinite(probe, number(0), number(kNoInverse)));

  BlockArgument inUse = addPackedState(side, "_inv", options.ownersPrecondition);
  if (options.group.empty()) {
    side.inverse = b.ifFinite(probe, fresh, inUse);
  } else {
    BlockArgument next = addPackedState(side, "_next", /*isAtOwner=*/true);
    BlockArgument last = b.addState(side.letter + "_last", form.blocks, /*isAtOwner=*/true);
    b.addUpdate(next, b.ifFinite(probe, fresh, next));
    b.addUpdate(last, std::exchange(faults, last));
    side.inverse = next;
  }
  if (!options.ownersPrecondition)
    side.inverse = b.sendToAll(side.inverse);
  b.addUpdate(inUse, side.inverse);
  b.addReport(side.letter + "_faults", faults);
}

Value LayerStep::precondition() {
  Value matrices = form.toMatrices(b, weightDirection);
  if (biasDirection)
    matrices = b.concat({matrices, b.reshape(biasDirection, {form.blocks, form.outputs, 1})}, 2);
  matrices = options.ownersPrecondition ? b.sendToOwner(matrices) : form.share(b, matrices);
  for (Side &side : sides)
    if (!side.inverse)
      side.inverse = addPackedState(side, "_inv", options.ownersPrecondition);
  Value ofErrors = b.unpack(sides[1].inverse);
  return form.share(b, form.applyInverses(b, ofErrors, matrices, b.unpack(sides[0].inverse)));
}

// With the factor f, min(1, √(clip / (rate f |Q|)²)) f Q = min(f, √clip / (rate |Q|)) Q.
Value LayerStep::clip(Value direction, Value &probe) {
  Value squares = b.sum(b.multiply(direction, direction));
  probe = probe ? b.add(probe, squares) : squares;
  Value rate = b.getScalar(kLearningRateName, squares);
  Value limit = arith::DivFOp::create(b, b.fill(std::sqrt(options.clip), rate),
                                      b.multiply(rate, math::SqrtOp::create(b, squares)));
  Value factor = arith::MinimumFOp::create(b, b.fill(options.learningRateFactor, rate), limit);
  return b.multiply(plain ? ifPlain(b.fill(1, factor), factor) : factor, direction);
}

Value LayerStep::ifPlain(Value then, Value otherwise) {
  if (!plain)
    return otherwise;
  Value isPlain =
      arith::CmpFOp::create(b, arith::CmpFPredicate::UNE, b.spread(plain, then), b.fill(0, then));
  return arith::SelectOp::create(b, isPlain, then, otherwise);
}

void LayerStep::replaceByDirections(Value &probe) {
  Value matrices = precondition();
  if (layer.mayLackState) {
    plain = b.addState(kPlainPart, {}, /*isAtOwner=*/false);
    b.addUpdate(plain, plain);
  }
  // The choice comes before the clipping, so that the gradient is not kept until the step's end.
  auto replace = [&](Value &gradient, Value part) {
    gradient = clip(ifPlain(gradient, b.reshape(part, getShape(gradient))), probe);
  };
  replace(weightDirection,
          form.fromMatrices(b, b.slice(matrices, getRank(matrices) - 1, {0, form.features})));
  if (biasDirection)
    replace(biasDirection, b.slice(matrices, 2, {form.features, form.features + 1}));
}

Value LayerStep::computeDirections(bool preconditions) {
  b.startPhase(Phase::Preconditioning);
  Value gradient = GradientOp(layer.ofWeight);
  weightDirection = viewAsReal(b, gradient);
  biasDirection = layer.ofBias ? GradientOp(layer.ofBias) : Value();
  Value probe;
  if (preconditions)
    replaceByDirections(probe);
  else
    probe = b.sum(weightDirection);
  if (isComplex(gradient))
    weightDirection = AsComplexOp::create(b, gradient.getType(), weightDirection);
  b.addReport("size", probe);
  return probe;
}

} // namespace sphere::kfac
