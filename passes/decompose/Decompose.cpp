#include "passes/decompose/Decompose.h"

#include "dialect/analysis/Graph.h"
#include "passes/Passes.h"
#include "passes/decompose/DecomposeSo3.h"
#include "passes/decompose/LowerComplex.h"
#include "passes/gradients/Taps.h"
#include "passes/kfac/DecomposeFactors.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_DECOMPOSE
#include "passes/Passes.h.inc"

namespace {

Shape resolveAxes(ArrayRef<int64_t> axes, int64_t rank) {
  return llvm::map_to_vector(axes, [&](int64_t axis) { return resolveAxis(axis, rank); });
}

Value decompose(PrimitiveBuilder &builder, IntegrateOp op) {
  return integrate(builder, op.getInput(), op.getGrid(), op.getMean() ? 0.5 : 2 * std::numbers::pi);
}

Value decompose(PrimitiveBuilder &, AsRealOp op) { return PrimitiveBuilder::asReal(op.getInput()); }

Value decompose(PrimitiveBuilder &builder, LinearOp op) {
  int64_t rank = getRank(op.getInput());
  int64_t axis = resolveAxis(op.getAxis(), rank);
  Labelled input = Labelled::inOrder(op.getInput());
  input.labels[axis] = rank;
  Value product = builder.contract({op.getWeight(), {axis, rank}}, input, countUp(0, rank));
  return builder.addBias(product, op.getBias(), axis);
}

Value decompose(PrimitiveBuilder &builder, ConvOp op) {
  int64_t spatial = op.getSpatialRank();
  int64_t channels = getRank(op) - spatial - 1;
  auto groups = int64_t(op.getGroups());
  Value input = builder.splitGroups(op.getInput(), channels, groups);
  Shape shape(getShape(input).drop_back(spatial));
  llvm::append_range(shape, getShape(op.getWeight()).take_back(spatial));
  llvm::append_range(shape, getShape(op).take_back(spatial));
  if (countElements(input) == 0)
    return builder.addBias(builder.fill(getShape(op), getElementType(op), 0), op.getBias(),
                           channels);
  Labelled windows = Labelled::inOrder(UnfoldOp::create(builder, op.getType().clone(shape), input,
                                                        op.getStrides(), op.getDilations()));

  // The windows are [batch..., group, input, taps..., points...]; the outputs get the next label.
  int64_t inputs = getRank(input) - spatial - 1;
  int64_t outputs = std::ssize(shape);
  Labelled weight{builder.splitGroups(op.getWeight(), 0, groups), countUp(channels, inputs)};
  weight.labels.push_back(outputs);
  llvm::append_range(weight.labels, countUp(inputs, outputs - spatial));
  Shape labels = countUp(0, inputs);
  labels.push_back(outputs);
  llvm::append_range(labels, countUp(outputs - spatial, outputs));
  Value product = builder.reshape(builder.contract(weight, windows, labels), getShape(op));
  return builder.addBias(product, op.getBias(), channels);
}

Value decompose(PrimitiveBuilder &builder, SliceOp op) {
  int64_t axis = resolveAxis(op.getAxis(), getRank(op.getInput()));
  int64_t count = getShape(op.getResult())[axis];
  auto range = RangeAttr::get(op.getContext(), int64_t(op.getStart()),
                              count > 1 ? int64_t(op.getStep()) : 1);
  return builder.gather(op.getInput(), axis, range, count);
}

Value decompose(PrimitiveBuilder &builder, TakeOp op) {
  int64_t axis = resolveAxis(op.getAxis(), getRank(op.getInput()));
  double fill = op.getFill() ? op.getFillAttr().getValueAsDouble() : 0;
  if (llvm::all_of(op.getIndices(), [](int64_t index) { return index < 0; }))
    return builder.fill(getShape(op), getElementType(op), fill);
  IndexRuns runs;
  for (int64_t index : op.getIndices())
    runs.append({index < 0 ? IndexRun::kFill : index, 1, 1});
  // An axis that keeps its extent, as in a roll or a flip, also keeps the sizes of its shards.
  bool keepsExtent = op.getType() == op.getInput().getType();
  return builder.gather(op.getInput(), axis, runs,
                        keepsExtent ? std::optional<int64_t>(0) : std::nullopt, fill);
}

Value decompose(PrimitiveBuilder &builder, ConcatOp op) {
  SmallVector<Value> parts =
      llvm::filter_to_vector(op.getInputs(), [](Value part) { return countElements(part) > 0; });
  if (parts.size() == 1)
    return parts.front();
  return ConcatOp::create(builder, op.getType(), parts,
                          resolveAxis(op.getAxis(), getRank(op.getResult())));
}

Value decompose(PrimitiveBuilder &builder, ReduceOp op) {
  return builder.reduce(op.getKind(), op.getInput(),
                        resolveAxes(op.getAxes(), getRank(op.getInput())));
}

Value decompose(PrimitiveBuilder &builder, BroadcastOp op) {
  Labelled input{op.getInput(), resolveAxes(op.getAxes(), getRank(op.getResult()))};
  return builder.map(getShape(op.getResult()), input, [](ValueRange x) { return x[0]; });
}

Value decompose(PrimitiveBuilder &builder, arith::ConstantOp op) {
  auto elements = cast<DenseElementsAttr>(op.getValue());
  if (!elements.isSplat())
    return op;
  return builder.map(getShape(op), {}, [&](ValueRange) {
    return arith::ConstantOp::create(builder, cast<TypedAttr>(elements.getSplatValue<Attribute>()));
  });
}

Value decomposeElementwise(PrimitiveBuilder &builder, Operation *op) {
  Value result = op->getResult(0);
  return builder.map(getShape(result), llvm::map_to_vector(op->getOperands(), Labelled::inOrder),
                     [&](ValueRange elements) {
                       Operation *scalar = builder.clone(*op);
                       scalar->setOperands(elements);
                       scalar->getResult(0).setType(getElementType(result));
                       return scalar->getResult(0);
                     });
}

/// Returns the op's own result if it is to stay, and null after an error.
Value findReplacement(PrimitiveBuilder &builder, Operation *op, So3Decomposer &so3) {
  Value result = op->getResult(0);
  if (countElements(result) == 0) {
    Value empty = builder.fill(getStoredShape(result), getRealType(result), 0);
    return isComplex(result) ? builder.asComplex(empty) : empty;
  }
  if (Value replacement = so3.decompose(builder, op))
    return replacement;
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case<ResampleOp, IntegrateOp, LinearOp, ConvOp, PadOp, ShtOp, IshtOp, SpectralConvOp,
            AsRealOp, EinsumOp, SliceOp, ConcatOp, ReduceOp, BroadcastOp, arith::ConstantOp>(
          [&](auto typed) { return decompose(builder, typed); })
      .Case<AttentionOp, SquaredErrorOp, CrossEntropyOp, TakeOp, RfftOp, IrfftOp>(
          [&](auto typed) { return decompose(builder, typed); })
      .Case<LaplacianOp, HorizontalGradientOp, VorticityDivergenceOp, WindsOp>(
          [&](auto typed) { return decompose(builder, typed); })
      .Case<LatitudesOp, LongitudesOp, WeightsOp, DegreesOp, OrdersOp>([&](auto typed) {
        return builder.constant(getShape(typed), widen(getElementType(typed)), typed.listValues());
      })
      .Case([&](DiscoOp disco) -> Value {
        std::optional<Algorithm> algorithm = disco.getAlgorithm();
        std::optional<Mix> mix = disco.getMix();
        if (algorithm && mix)
          return decomposeDisco(builder, disco, *algorithm, *mix);
        op->emitOpError("has no algorithm or mix yet; run --sphere-choose-algorithms first");
        return {};
      })
      .Case<KfacFactorOp, KfacDiscoFactorOp>([&](auto typed) { return decompose(builder, typed); })
      .Default([&](Operation *) {
        return isElementwise(op) ? decomposeElementwise(builder, op) : result;
      });
}

/// Replaces `op` as `findReplacement` says. If it computes on tensors of 16 bits, it does so in f32
/// between two conversions, which later fuse into loads and stores.
LogicalResult replace(Operation *op, So3Decomposer &so3) {
  PrimitiveBuilder builder(op);
  Value result = op->getResult(0);
  Type element = getElementType(result);
  bool keepsType =
      isElementwise(op) ||
      isa<SliceOp, TakeOp, ConcatOp, ReshapeOp, BroadcastOp, PadOp, ReshardOp, GradientOp>(op);
  if (!keepsType && op->getNumOperands() > 0 && isNarrow(op->getOperand(0))) {
    // The factors have no more bits than that. Those inside a transform do, and are not rounded.
    if (isa<LinearOp, ConvOp, EinsumOp, DiscoOp, AttentionOp, SpectralConvOp, S2MmOp, So3MmOp>(op))
      builder.precision =
          getElementType(op->getOperand(0)).isBF16() ? Rounding::Bf16 : Rounding::Tf32;
    for (OpOperand &operand : op->getOpOperands())
      operand.set(builder.widen(operand.get()));
    result.setType(cast<RankedTensorType>(result.getType()).clone(widen(element)));
  }
  Value replacement = findReplacement(builder, op, so3);
  if (replacement && replacement != result) {
    result.replaceAllUsesWith(builder.convert(replacement, element));
    op->erase();
  }
  return success(replacement != nullptr);
}

/// Gives a complex argument or result a last axis of 2, which is never split.
DictionaryAttr splitParts(DictionaryAttr attributes, MLIRContext *context) {
  NamedAttrList list(attributes);
  list.set(kComplexAttr, UnitAttr::get(context));
  if (auto sharding = cast_or_null<ShardingAttr>(list.get(kShardingAttr))) {
    SmallVector<SplitAttr> splits(sharding.getSplits());
    splits.push_back(SplitAttr::get(context, {}, {}, {}));
    list.set(kShardingAttr, ShardingAttr::get(context, sharding.getMesh(), splits,
                                              sharding.getPartial(), sharding.getReduction()));
  }
  return list.getDictionary(context);
}

void splitComplexArguments(func::FuncOp function) {
  for (BlockArgument argument : function.getArguments()) {
    if (!isComplex(argument))
      continue;
    unsigned index = argument.getArgNumber();
    function.setArgAttrs(index, splitParts(function.getArgAttrDict(index), function.getContext()));
    argument.setType(RankedTensorType::get(getStoredShape(argument), getRealType(argument)));
    Value complex = PrimitiveBuilder(&function.getBody().front().front()).asComplex(argument);
    argument.replaceAllUsesExcept(complex, complex.getDefiningOp());
  }
}

void splitComplexResults(func::FuncOp function) {
  Block &body = function.getBody().front();
  for (OpOperand &result : body.getTerminator()->getOpOperands()) {
    if (!isComplex(result.get()))
      continue;
    unsigned index = result.getOperandNumber();
    function.setResultAttrs(index,
                            splitParts(function.getResultAttrDict(index), function.getContext()));
    result.set(PrimitiveBuilder::asReal(result.get()));
  }
  for (AsComplexOp op : llvm::make_early_inc_range(body.getOps<AsComplexOp>()))
    op.erase();
  function.setType(FunctionType::get(function.getContext(), body.getArgumentTypes(),
                                     body.getTerminator()->getOperandTypes()));
}

/// The body of `loop` has been decomposed, and takes and gives the parts of complex numbers.
void splitComplexPorts(LoopOp loop) {
  for (OpOperand &operand : loop->getOpOperands())
    if (isComplex(operand.get()))
      operand.set(PrimitiveBuilder::asReal(operand.get()));
  PrimitiveBuilder builder(loop->getNextNode());
  for (Value result : loop.getResults()) {
    if (!isComplex(result))
      continue;
    result.setType(RankedTensorType::get(getStoredShape(result), getRealType(result)));
    Value complex = builder.asComplex(result);
    result.replaceAllUsesExcept(complex, complex.getDefiningOp());
  }
}

struct DecomposePass final : impl::DecomposeBase<DecomposePass> {
  void runOnOperation() override {
    if (failed(verifyGraph(getOperation())) || failed(decomposeGraph(getOperation())))
      signalPassFailure();
  }
};

} // namespace

Value integrate(PrimitiveBuilder &builder, Value input, GridAttr grid, double circle) {
  Type element = getElementType(input);
  Shape axes = countUp(getRank(input) - grid.getRank(), getRank(input));
  auto profile = grid.isRectangular() ? tables::Profile::RingWeight : tables::Profile::PointWeight;
  Value weights = builder.table(ProfileAttr::get(grid.getContext(), profile, grid, grid), element);
  double scale = circle / double(grid.isRectangular() ? grid.getNlon() : 1);
  return builder.reduce(Reduction::Sum, getShape(input), axes,
                        {Labelled::inOrder(input), {weights, {axes.front()}}}, [&](ValueRange x) {
                          Value weight =
                              arith::MulFOp::create(builder, x[1], builder.scalar(element, scale));
                          return arith::MulFOp::create(builder, x[0], weight);
                        });
}

LogicalResult decomposeGraph(func::FuncOp function, function_ref<void(DiscoOp)> prepare) {
  insertTaps(function);
  lowerComplexAndScalars(function);
  splitComplexArguments(function);
  So3Decomposer so3;
  for (Operation &op : llvm::make_early_inc_range(function.getBody().front())) {
    if (auto loop = dyn_cast<LoopOp>(op)) {
      if (failed(decomposeGraph(loop.getGraph(), prepare)))
        return failure();
      splitComplexPorts(loop);
    }
    if (!isa<ModelOp>(op) && !isElementwise(&op))
      continue;
    if (auto disco = dyn_cast<DiscoOp>(op); disco && prepare)
      prepare(disco);
    if (failed(replace(&op, so3)))
      return failure();
  }
  splitComplexResults(function);
  return success();
}

} // namespace sphere
