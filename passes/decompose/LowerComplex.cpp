#include "passes/decompose/LowerComplex.h"

#include "dialect/model/Arithmetic.h"
#include "dialect/model/Einsum.h"
#include "passes/decompose/ComplexBuilder.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace sphere {
namespace {

RankedTensorType getPartType(Value tensor) {
  return RankedTensorType::get(getShape(tensor), getRealType(tensor));
}

/// Copies `op` for real operands, and returns the copy's result.
Value cloneAsReal(OpBuilder &builder, Operation *op, ValueRange operands, ArrayRef<int64_t> shape) {
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  copy->getResult(0).setType(RankedTensorType::get(shape, getRealType(op->getResult(0))));
  return copy->getResult(0);
}

/// Makes the clauses of `op` fit tensors that have one more leading axis, which is never split.
void skipLeadingAxis(Operation *op) {
  Builder builder(op);
  auto shift = [](int64_t axis) { return axis < 0 ? axis : axis + 1; };
  if (auto axis = op->getAttrOfType<IntegerAttr>("axis"))
    op->setAttr("axis", builder.getI64IntegerAttr(shift(axis.getInt())));
  if (auto reduce = dyn_cast<ReduceOp>(op))
    reduce.setAxes(llvm::map_to_vector(reduce.getAxes(), shift));
  if (auto reshard = dyn_cast<ReshardOp>(op)) {
    ShardingAttr old = reshard.getSharding();
    SmallVector<SplitAttr> splits = {SplitAttr::get(op->getContext(), {}, {}, {})};
    llvm::append_range(splits, old.getSplits());
    reshard.setShardingAttr(ShardingAttr::get(op->getContext(), old.getMesh(), splits,
                                              old.getPartial(), old.getReduction()));
  }
}

class ComplexLowering final : public OpBuilder::Listener {
public:
  explicit ComplexLowering(func::FuncOp function)
      : body(function.front()), builder(function.getLoc(), function.getContext(), this) {}

  void run() {
    for (Operation &op : llvm::make_early_inc_range(body)) {
      if (op.getNumResults() != 1 || !isa<RankedTensorType>(op.getResult(0).getType()))
        continue;
      builder.setLoc(op.getLoc());
      builder.setInsertionPoint(&op);
      if (Value replacement = lower(&op)) {
        op.getResult(0).replaceAllUsesWith(replacement);
        op.erase();
      }
    }
    // Most values were made in several forms, of which their users took one.
    for (Operation *op : llvm::reverse(made))
      if (op->use_empty())
        op->erase();
  }

private:
  void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) override {
    if (op->getBlock() == &body)
      made.push_back(op);
  }

  /// Returns null if the op is to stay.
  Value lower(Operation *op) {
    Value result = op->getResult(0);
    if (isa<Arithmetic>(op))
      return builder.convert(lowerArithmetic(op), getElementType(result));
    if (!isComplex(result))
      return {};
    return llvm::TypeSwitch<Operation *, Value>(op)
        .Case<arith::ConstantOp, arith::SelectOp, BroadcastOp, EinsumOp>(
            [&](auto typed) { return lowerSpecial(typed); })
        .Default([&](Operation *) { return worksByParts(op) ? lowerLinear(op) : Value(); });
  }

  Value lowerArithmetic(Operation *op) {
    Type real = widen(getRealType(op->getResult(0)));
    auto x = llvm::map_to_vector(listTerms(op), [&](const ArithmeticTerm &term) {
      return term.operand ? builder.widen(term.operand) : complex.makeNumber(term.number, real);
    });
    return llvm::TypeSwitch<Operation *, Value>(op)
        .Case([&](AddOp) { return complex.add(x[0], x[1]); })
        .Case([&](SubOp) { return complex.add(x[0], x[1], /*subtracts=*/true); })
        .Case([&](MulOp) { return complex.multiply(x[0], x[1]); })
        .Case([&](DivOp) { return complex.divide(x[0], x[1]); })
        .Case([&](MulAddOp) { return complex.add(complex.multiply(x[0], x[1]), x[2]); })
        .Case([&](NegateOp) { return complex.mapParts(x, [](auto z) { return -z[0]; }); })
        .Case([&](ConjugateOp) { return complex.conjugate(x[0]); })
        .Case([&](ExponentialOp) { return complex.exponentiate(x[0]); })
        .Case([&](ModulusOp) { return complex.getModulus(x[0]); })
        .Case([&](RealPartOp) { return complex.getPair(x[0]).real; })
        .Case([&](ImagPartOp) { return complex.getPair(x[0]).imaginary; })
        .Case([&](FromPartsOp) { return complex.fromPair({x[0], x[1]}); });
  }

  /// Applies the op once, to the stacks. A layer that comes here has a real weight and no bias.
  Value lowerLinear(Operation *op) {
    Shape shape(getShape(op->getResult(0)));
    // The number that a pad or a take fills in belongs to the real part alone.
    StringRef fillName = isa<PadOp>(op) ? "value" : "fill";
    if (auto fill = op->getAttrOfType<FloatAttr>(fillName); fill && !fill.getValue().isZero()) {
      ComplexBuilder::Pair pair = complex.getPair(op->getOperand(0));
      pair = {cloneAsReal(builder, op, pair.real, shape),
              cloneAsReal(builder, op, pair.imaginary, shape)};
      pair.imaginary.getDefiningOp()->setAttr(fillName, builder.getF64FloatAttr(0));
      return complex.fromPair(pair);
    }
    SmallVector<Value> operands;
    for (Value operand : op->getOperands()) {
      bool isWeight = isWeightedLayer(op) && !operands.empty();
      operand = builder.widen(operand);
      operands.push_back(isWeight ? operand : complex.getStack(operand));
    }
    shape.insert(shape.begin(), 2);
    Value stack = cloneAsReal(builder, op, operands, shape);
    skipLeadingAxis(stack.getDefiningOp());
    return complex.fromStack(stack);
  }

  Value lowerSpecial(arith::ConstantOp op) {
    auto elements = cast<DenseElementsAttr>(op.getValue());
    if (!elements.isSplat()) {
      auto type = RankedTensorType::get(getStoredShape(op), getRealType(op));
      return builder.asComplex(arith::ConstantOp::create(
          builder, DenseElementsAttr::getFromRawBuffer(type, elements.getRawData())));
    }
    auto number = elements.getSplatValue<std::complex<APFloat>>();
    Value scalar = complex.makeNumber(
        {number.real().convertToDouble(), number.imag().convertToDouble()}, getRealType(op));
    return complex.broadcast(scalar, getShape(op), {});
  }

  Value lowerSpecial(arith::SelectOp op) {
    return complex.mapParts({op.getCondition(), op.getTrueValue(), op.getFalseValue()},
                            [](auto x) { return x[0].select(x[1], x[2]); });
  }

  Value lowerSpecial(BroadcastOp op) {
    return complex.broadcast(op.getInput(), getShape(op),
                             llvm::map_to_vector(op.getAxes(), [&](int64_t axis) {
                               return resolveAxis(axis, getRank(op));
                             }));
  }

  /// With one complex factor, the parts are one more axis of a real product. Among several, the
  /// real factors become complex too.
  Value lowerSpecial(EinsumOp op) {
    constexpr StringLiteral kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXY";
    if (llvm::all_of(op.getInputs(), isComplex))
      return {};
    auto factors = llvm::map_to_vector(op.getInputs(), [&](Value x) { return builder.widen(x); });
    Einsum einsum = getEinsum(op);
    if (llvm::count_if(factors, isComplex) > 1 || einsum.extents.size() > kLetters.size()) {
      for (Value &factor : factors)
        factor = isComplex(factor) ? factor : complex.fromPair(complex.getPair(factor));
      return EinsumOp::create(builder, op.getType(), factors, op.getEquation());
    }
    auto spell = [&](bool hasParts, ArrayRef<int64_t> labels) {
      std::string letters = hasParts ? "Z" : "";
      for (int64_t label : labels)
        letters += kLetters[label];
      return letters;
    };
    SmallVector<std::string> terms;
    for (auto [factor, labels] : llvm::zip(factors, einsum.operandLabels)) {
      terms.push_back(spell(isComplex(factor), labels));
      factor = isComplex(factor) ? complex.getStack(factor) : factor;
    }
    Shape shape = {2};
    llvm::append_range(shape, getShape(op));
    return complex.fromStack(EinsumOp::create(
        builder, RankedTensorType::get(shape, getRealType(op)), factors,
        llvm::join(terms, ",") + "->" + spell(true, countUp(0, einsum.resultRank))));
  }

  Block &body;
  PrimitiveBuilder builder;
  ComplexBuilder complex{builder};
  SmallVector<Operation *> made;
};

} // namespace

void splitComplexLayer(Operation *layer) {
  ImplicitLocOpBuilder builder(layer->getLoc(), layer);
  Value result = layer->getResult(0);
  // A part that is missing is null, and so is a product with it.
  auto split = [&](unsigned index) -> std::array<Value, 2> {
    if (index >= layer->getNumOperands())
      return {};
    Value x = layer->getOperand(index);
    if (isComplex(x))
      return {RealPartOp::create(builder, getPartType(x), x),
              ImagPartOp::create(builder, getPartType(x), x)};
    if (isNarrow(x))
      x = arith::ExtFOp::create(builder, getPartType(x).clone(getRealType(result)), x);
    return {x, nullptr};
  };
  auto apply = [&](Value input, Value weight, Value bias) {
    if (!input || !weight)
      return Value();
    SmallVector<Value> operands = {input, weight};
    operands.append(bias ? 1 : 0, bias);
    return cloneAsReal(builder, layer, operands, getShape(result));
  };
  auto [x, weight, bias] = std::array{split(0), split(1), split(2)};
  Value real = apply(x[0], weight[0], bias[0]);
  if (Value other = apply(x[1], weight[1], nullptr))
    real = arith::SubFOp::create(builder, real, other);
  Value imaginary = apply(x[1], weight[0], bias[1]);
  if (Value other = apply(x[0], weight[1], imaginary ? nullptr : bias[1]))
    imaginary = imaginary ? arith::AddFOp::create(builder, imaginary, other) : other;
  result.replaceAllUsesWith(
      FromPartsOp::create(builder, result.getType(), ValueRange{real, imaginary}, nullptr));
  layer->erase();
}

void lowerComplexAndScalars(func::FuncOp function) {
  for (Operation &op : llvm::make_early_inc_range(function.front()))
    if (isWeightedLayer(&op) && isComplex(op.getResult(0)) &&
        (op.getNumOperands() > 2 || isComplex(op.getOperand(1))))
      splitComplexLayer(&op);
  ComplexLowering(function).run();
}

} // namespace sphere
