#include "passes/kfac/LayerStep.h"

#include "dialect/model/Triangles.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace sphere::kfac {
namespace {

/// What a failed inversion multiplies the damping by.
constexpr double kDampingGrowth = 10;

int64_t findChannelAxis(Operation *op) {
  int64_t rank = getRank(op->getResult(0));
  if (auto linear = dyn_cast<LinearOp>(op))
    return resolveAxis(linear.getAxis(), rank);
  auto conv = dyn_cast<ConvOp>(op);
  return rank - 1 - (conv ? conv.getSpatialRank() : 2);
}

} // namespace

LayerStep::LayerStep(func::FuncOp function, const Layer &layer, const Options &options)
    : layer(layer), options(options), b(function, layer),
      sides({Side{"A", layer.inputs}, Side{"G", layer.outputs}}) {}

BlockArgument LayerStep::addPackedState(const Side &side, StringRef part, bool isAtOwner) {
  return b.addState(side.letter + part, {layer.groups, countTriangle(side.order)}, isAtOwner);
}

Operation *LayerStep::createInputFactor(Value input) {
  SmallVector<Value> operands = {input};
  operands.append(layer.positionWeights ? 1 : 0, layer.positionWeights);
  NamedAttrList attributes;
  for (StringRef name : {"from", "to", "basis", "norm", "cutoff", "rules", "algorithm", "stride",
                         "dilation", "groups"})
    if (Attribute value = layer.op->getAttr(name))
      attributes.set(name, value);
  if (layer.ofBias)
    attributes.set("bias", b.getUnitAttr());
  Type type = b.getType({layer.groups, countTriangle(layer.inputs)});
  if (isa<DiscoConvTransposeOp>(layer.op))
    attributes.set("transposed", b.getUnitAttr());
  if (isa<DiscoOp>(layer.op))
    return KfacDiscoFactorOp::create(b, type, operands, attributes);
  if (auto conv = dyn_cast<ConvOp>(layer.op))
    attributes.set("kernel", b.getDenseI64ArrayAttr(getShape(conv.getWeight()).drop_front(2)));
  attributes.set("axis", b.getI64IntegerAttr(findChannelAxis(layer.op)));
  return KfacFactorOp::create(b, type, operands, attributes);
}

LogicalResult LayerStep::computeFactors() {
  int64_t axis = findChannelAxis(layer.op);
  GradientOp ofWeight = layer.ofWeight;
  Value input = layer.op->getOperand(0);
  Value error =
      GradientOp::create(b, ofWeight.getOutput(), layer.op->getResult(0), ofWeight.getSeed());
  b.startPhase(Phase::Factors);
  if (!options.group.empty()) {
    input = b.sendToOwner(input, axis);
    error = b.sendToOwner(error, axis);
  }
  Operation *ofInputs = createInputFactor(input);
  auto ofErrors = KfacFactorOp::create(b, b.getType({layer.groups, countTriangle(layer.outputs)}),
                                       ValueRange(error));
  ofErrors.setAxis(axis);
  ofErrors.setGroups(layer.groups);
  ofErrors.setErrors(true);
  sides[0].factor = b.sendToOwner(ofInputs->getResult(0));
  sides[1].factor = b.sendToOwner(ofErrors);
  // The user's weights of the positions may not fit.
  return verify(ofInputs);
}

void LayerStep::average() {
  b.startPhase(Phase::Inverses);
  for (Side &side : sides) {
    BlockArgument old = addPackedState(side, "_avg", /*isAtOwner=*/true);
    side.scale = b.addState(side.letter + "_scale", layer.groups, /*isAtOwner=*/true);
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
    Value trace = EinsumOp::create(b, b.getType(layer.groups), b.unpack(side.average), "gii->g");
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
    BlockArgument last = b.addState(side.letter + "_last", layer.groups, /*isAtOwner=*/true);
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
  Shape shape = {layer.groups, layer.outputs, layer.inputs};
  Value matrix =
      b.reshape(weightDirection, {shape[0], shape[1], shape[2] - (biasDirection ? 1 : 0)});
  if (biasDirection)
    matrix =
        ConcatOp::create(b, b.getType(shape),
                         ValueRange{matrix, b.reshape(biasDirection, {shape[0], shape[1], 1})}, 2);
  matrix = options.ownersPrecondition ? b.sendToOwner(matrix) : b.sendToAll(matrix);
  for (Side &side : sides)
    if (!side.inverse)
      side.inverse = addPackedState(side, "_inv", options.ownersPrecondition);
  SmallVector<Value> factors = {b.unpack(sides[1].inverse), matrix, b.unpack(sides[0].inverse)};
  return b.sendToAll(EinsumOp::create(b, matrix.getType(), factors, "gop,gpq,gqi->goi"));
}

// With the factor f, min(1, √(clip / (rate f |Q|)²)) f Q = min(f, √clip / (rate |Q|)) Q.
Value LayerStep::clip(Value direction, Value &probe) {
  Value squares = b.sum(b.multiply(direction, direction));
  probe = probe ? b.add(probe, squares) : squares;
  Value rate = b.getScalar(kLearningRateName, squares);
  Value limit = arith::DivFOp::create(b, b.fill(std::sqrt(options.clip), rate),
                                      b.multiply(rate, math::SqrtOp::create(b, squares)));
  return b.multiply(arith::MinimumFOp::create(b, b.fill(options.learningRateFactor, rate), limit),
                    direction);
}

Value LayerStep::computeDirections(bool preconditions) {
  b.startPhase(Phase::Preconditioning);
  weightDirection = GradientOp(layer.ofWeight);
  biasDirection = layer.ofBias ? GradientOp(layer.ofBias) : Value();
  Value probe;
  if (preconditions) {
    Value matrix = precondition();
    int64_t columns = layer.inputs - (biasDirection ? 1 : 0);
    auto replace = [&](Value &direction, int64_t begin, int64_t end) {
      Value part = SliceOp::create(b, b.getType({layer.groups, layer.outputs, end - begin}), matrix,
                                   2, begin, end);
      direction = clip(b.reshape(part, getShape(direction)), probe);
    };
    replace(weightDirection, 0, columns);
    if (biasDirection)
      replace(biasDirection, columns, layer.inputs);
  } else {
    probe = b.sum(weightDirection);
  }
  b.addReport("size", probe);
  return probe;
}

} // namespace sphere::kfac
