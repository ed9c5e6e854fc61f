#include "passes/gradients/Adjoints.h"

#include "passes/Scalar.h"
#include "passes/algorithms/DiscoPrices.h"
#include "passes/gradients/ScalarTangents.h"

using namespace mlir;

#include "passes/Differentiable.cpp.inc"

namespace sphere {
namespace {

using Is = Scalar::Is;

template <typename Op> SmallVector<Labelled> getOperands(Op op) {
  SmallVector<Labelled> operands;
  for (auto [index, input] : llvm::enumerate(op.getInputs()))
    operands.push_back({input, Shape(op.getAxesOf(index))});
  return operands;
}

/// `diagonal` has each label of `labels` once. The result is zero off the diagonals.
Value embed(PrimitiveBuilder &builder, const Labelled &diagonal, ArrayRef<int64_t> labels,
            ArrayRef<int64_t> shape) {
  auto findFirst = [&](int64_t label) {
    return int64_t(llvm::find(labels, label) - labels.begin());
  };
  SmallVector<Labelled> operands = {
      {diagonal.value, llvm::map_to_vector(diagonal.labels, findFirst)}};
  for (auto [axis, label] : llvm::enumerate(labels)) {
    if (findFirst(label) == int64_t(axis))
      continue;
    Value indices = builder.constant({shape[axis]}, getElementType(diagonal.value),
                                     llvm::to_vector_of<double>(llvm::seq(shape[axis])));
    operands.append({{indices, {findFirst(label)}}, {indices, {int64_t(axis)}}});
  }
  return builder.map(shape, operands, [&](ValueRange x) {
    Scalar entry{&builder, x[0]};
    for (size_t i = 1; i < x.size(); i += 2)
      entry = entry.where(Scalar{&builder, x[i]}.compare(Is::OEQ, Scalar{&builder, x[i + 1]}));
    return entry.value;
  });
}

/// `cotangent` is that of the region's value at each point of `domain`.
template <typename Op>
Value pullBackRegion(PrimitiveBuilder &builder, Op op, ArrayRef<int64_t> domain, unsigned operand,
                     const Labelled &cotangent) {
  SmallVector<Labelled> operands = getOperands(op);
  operands.push_back(cotangent);
  ArrayRef<int64_t> axes = op.getAxesOf(operand);
  Shape kept;
  Shape broadcast;
  for (int64_t axis : llvm::seq(std::ssize(domain)))
    (llvm::is_contained(axes, axis) ? kept : broadcast).push_back(axis);
  Value terms = builder.map(domain, operands, [&](ValueRange x) {
    return differentiateRegion(builder, op.getBody(), x.drop_back(), operand, x.back());
  });
  Value sum = embed(builder, {builder.reduce(Reduction::Sum, terms, broadcast), kept}, axes,
                    getShape(op.getOperand(operand)));
  return builder.convert(sum, getElementType(op.getOperand(operand)));
}

/// The cotangent of each term of a reduction.
class ReductionShares {
public:
  ReductionShares(PrimitiveBuilder &builder, MapReduceOp op) : builder(builder), op(op) {
    kept = llvm::filter_to_vector(countUp(0, std::ssize(op.getDomain())), [&](int64_t axis) {
      return !llvm::is_contained(op.getReduced(), axis);
    });
  }

  Labelled find(Value cotangent) {
    if (op.getKind() == Reduction::Sum)
      return {cotangent, kept};
    if (op.getKind() == Reduction::Mean) {
      int64_t count = ShapedType::getNumElements(op.getDomain()) / countElements(op);
      return {
          builder.map(getShape(op), Labelled::inOrder(cotangent),
                      [&](ValueRange x) { return (Scalar{&builder, x[0]} / double(count)).value; }),
          kept};
    }
    // Made once for all their users, so that equal terms have equal bits.
    terms = builder.map(op.getDomain(), getOperands(op),
                        [&](ValueRange x) { return inlineRegion(builder, op.getBody(), x); });
    return Labelled::inOrder(op.getKind() == Reduction::Product ? multiplyByOthers(cotangent)
                                                                : shareAmongTies(cotangent));
  }

private:
  using Formula = function_ref<Scalar(Scalar term, ArrayRef<Scalar> totals)>;

  Value mapTerms(ArrayRef<Value> totals, Formula formula) {
    SmallVector<Labelled> operands = {Labelled::inOrder(terms)};
    for (Value total : totals)
      operands.push_back({total, kept});
    return builder.map(op.getDomain(), operands, [&](ValueRange x) {
      auto all = llvm::map_to_vector(x, [&](Value value) { return Scalar{&builder, value}; });
      return formula(all.front(), ArrayRef(all).drop_front()).value;
    });
  }

  Value reduceTerms(Reduction kind, ArrayRef<Value> totals, Formula formula) {
    return builder.reduce(kind, mapTerms(totals, formula), op.getReduced());
  }

  Value shareAmongTies(Value cotangent) {
    Value best = builder.reduce(op.getKind(), terms, op.getReduced());
    Value ties = reduceTerms(Reduction::Sum, best, [](Scalar x, ArrayRef<Scalar> totals) {
      return x.like(1).where(x.compare(Is::UEQ, totals[0]));
    });
    return mapTerms({best, ties, cotangent}, [](Scalar x, ArrayRef<Scalar> totals) {
      return (totals[2] / totals[1]).where(x.compare(Is::UEQ, totals[0]));
    });
  }

  /// Zeros are kept out of the product, which could not be divided by them. One other zero enters
  /// as itself, not as a constant, so that second derivatives are right too.
  Value multiplyByOthers(Value cotangent) {
    auto ifZero = [](Scalar x, Scalar value) { return value.where(x.compare(Is::OEQ, 0)); };
    auto orOne = [](Scalar x) { return x.compare(Is::OEQ, 0).select(x.like(1), x); };
    Value product = reduceTerms(Reduction::Product, {}, [&](Scalar x, auto) { return orOne(x); });
    Value zeroCount =
        reduceTerms(Reduction::Sum, {}, [&](Scalar x, auto) { return ifZero(x, x.like(1)); });
    Value zeroSum = reduceTerms(Reduction::Sum, {}, [&](Scalar x, auto) { return ifZero(x, x); });
    return mapTerms(
        {product, zeroCount, zeroSum, cotangent}, [&](Scalar x, ArrayRef<Scalar> totals) {
          Scalar otherZeros = totals[1] - ifZero(x, x.like(1));
          Scalar otherZero = (totals[2] - ifZero(x, x)).where(otherZeros.compare(Is::OEQ, 1));
          return totals[3] * (totals[0] / orOne(x)) *
                 otherZeros.compare(Is::OEQ, 0).select(x.like(1), otherZero);
        });
  }

  PrimitiveBuilder &builder;
  MapReduceOp op;
  Shape kept;
  Value terms;
};

Value pullBack(Pull &pull, ContractOp op) {
  auto &[builder, target, operand, cotangent, receiver, wanted] = pull;
  if (auto windows = receiver.getDefiningOp<UnfoldOp>()) {
    receiver = windows.getInput();
    return pullBackThroughWindows(builder, op, operand, cotangent);
  }
  ArrayRef<int64_t> labels = operand == 0 ? op.getLhsLabels() : op.getRhsLabels();
  Labelled other{op.getOperand(1 - operand),
                 Shape(operand ? op.getLhsLabels() : op.getRhsLabels())};
  Labelled result = Labelled::inOrder(cotangent);
  if (llvm::all_of(other.labels, [&](int64_t label) { return llvm::is_contained(labels, label); }))
    return builder.sumProducts({other, result}, labels);
  return builder.contract(other, result, labels);
}

/// The cotangent meets the conjugate of the other factor. If that one's parts are interleaved, as a
/// weight's are, the cotangent and the product are conjugated instead, which their neighbours do.
Value pullBack(Pull &pull, ComplexContractOp op) {
  PrimitiveBuilder &builder = pull.builder;
  int64_t parts = op.getPartLabel();
  auto conjugate = [&](const Labelled &input) -> Labelled {
    Value signs = builder.constant({2}, getElementType(op), {1, -1});
    return {builder.sumProducts({input, {signs, {parts}}}, input.labels), input.labels};
  };
  Shape labels(pull.operand == 0 ? op.getLhsLabels() : op.getRhsLabels());
  Labelled other{op.getOperand(1 - pull.operand),
                 Shape(pull.operand == 0 ? op.getRhsLabels() : op.getLhsLabels())};
  Labelled result = Labelled::inOrder(pull.cotangent);
  if (other.labels.back() != parts)
    return builder.contractComplex(conjugate(other), result, labels, parts);
  return conjugate({builder.contractComplex(other, conjugate(result), labels, parts), labels})
      .value;
}

/// The product that makes the K features which `stencil` sums, if it treats all points alike.
ContractOp findMixBefore(BandedOp stencil) {
  auto mix = stencil.getInput().getDefiningOp<ContractOp>();
  if (!mix || !stencil.getSumming())
    return {};
  int64_t function = stencil.getBatchRank();
  Shape field = countUp(function + 1, getRank(mix));
  auto isOnField = [&](int64_t label) { return llvm::is_contained(field, label); };
  bool isMix = mix.getRhsLabels().take_back(field.size()).equals(field) &&
               !llvm::is_contained(mix.getRhsLabels(), function) &&
               llvm::none_of(mix.getLhsLabels(), isOnField);
  return isMix ? mix : ContractOp();
}

/// stencil(mix(g)) as mix(stencil(g)), whose features pass in strips and are never stored.
Value mixAfter(PrimitiveBuilder &builder, BandedOp stencil, ContractOp mix) {
  int64_t function = stencil.getBatchRank();
  Labelled features{BandedOp::create(builder, mix.getRhs(), stencil.getFilter(),
                                     stencil.getFourier(), stencil.getAdjoint(), /*summing=*/false),
                    Shape(mix.getRhsLabels())};
  features.labels.insert(features.labels.end() - stencil.getFieldRank(), function);
  Shape labels = countUp(0, getRank(mix));
  labels.erase(labels.begin() + function);
  builder.precision = mix.getPrecision();
  return builder.contract({mix.getLhs(), Shape(mix.getLhsLabels())}, features, labels);
}

Value pullBack(Pull &pull, BandedOp op) {
  auto adjoint = BandedOp::create(pull.builder, pull.cotangent, op.getFilter(), op.getFourier(),
                                  !op.getAdjoint(), !op.getSumming());
  if (std::optional<ArrayRef<int64_t>> rings = op.getRings()) {
    adjoint.setRings(Shape{(*rings)[2], (*rings)[3], (*rings)[0], (*rings)[1]});
    adjoint.getResult().setType(op.getInput().getType());
    return adjoint;
  }
  ContractOp mix = findMixBefore(adjoint);
  if (!mix)
    return adjoint;
  DiscoPrices prices(adjoint, mix, pull.target);
  Algorithm algorithm = op.getFourier() ? Algorithm::Fourier : Algorithm::Direct;
  bool staysBefore = prices.get(algorithm, Mix::Before) < prices.get(algorithm, Mix::After);
  return staysBefore ? adjoint : mixAfter(pull.builder, adjoint, mix);
}

Value pullBack(Pull &pull, ConcatOp op) {
  int64_t axis = resolveAxis(op.getAxis(), getRank(op));
  int64_t start = 0;
  for (Value part : op.getInputs().take_front(pull.operand))
    start += getShape(part)[axis];
  return pull.builder.slice(pull.cotangent, axis, start, getShape(pull.receiver)[axis]);
}

/// Each term of a sum has the whole cotangent.
Value pullBack(Pull &pull, ReshardOp op) {
  ShardingAttr pinned = op.getSharding();
  return ReshardOp::create(
      pull.builder, op.getType(), pull.cotangent,
      ShardingAttr::get(op.getContext(), pinned.getMesh(), pinned.getSplits(), {}, Reduction::Sum));
}

/// The transforms have a flag for their adjoint.
template <typename Op>
  requires llvm::is_one_of<Op, FftOp, ColumnFftOp, RingFftOp, InterpolateOp, WignerOp>::value
Value pullBack(Pull &pull, Op op) {
  auto adjoint = cast<Op>(pull.builder.clone(*op));
  adjoint.setAdjoint(!op.getAdjoint());
  adjoint->setOperand(0, pull.cotangent);
  adjoint.getResult().setType(op.getInput().getType());
  return adjoint;
}

Value pullBack(Pull &pull, MapOp op) {
  return pullBackRegion(pull.builder, op, getShape(op), pull.operand,
                        Labelled::inOrder(pull.cotangent));
}

Value pullBack(Pull &pull, MapReduceOp op) {
  return pullBackRegion(pull.builder, op, op.getDomain(), pull.operand,
                        ReductionShares(pull.builder, op).find(pull.cotangent));
}

Value pullBack(Pull &pull, ReshapeOp) {
  return pull.builder.reshape(pull.cotangent, getShape(pull.receiver));
}

Value pullBack(Pull &pull, GatherOp op) { return scatterBack(pull.builder, op, pull.cotangent); }
Value pullBack(Pull &pull, AttendOp op) { return pullBackOverPairs(pull, op); }
Value pullBack(Pull &pull, TapOp) { return pull.cotangent; }

Value pullBack(Pull &pull, KnownOp op) {
  return pull.operand == 0 ? pull.cotangent
                           : pull.builder.fill(getShape(op), getElementType(op), 0);
}

template <typename Op>
  requires requires(Pull pull, Op op) { pullBack(pull, op); }
struct AdjointModel : Differentiable::ExternalModel<AdjointModel<Op>, Op> {
  Value pullBack(Operation *op, Pull &pull) const { return sphere::pullBack(pull, cast<Op>(op)); }
};

} // namespace

Value addAll(PrimitiveBuilder &builder, ArrayRef<Value> terms) {
  if (terms.size() == 1)
    return terms.front();
  Value sum = builder.widen(terms.front());
  for (Value term : terms.drop_front())
    sum =
        builder.map(getShape(sum), {Labelled::inOrder(sum), Labelled::inOrder(builder.widen(term))},
                    [&](ValueRange x) { return arith::AddFOp::create(builder, x[0], x[1]); });
  return builder.convert(sum, getElementType(terms.front()));
}

void registerAdjoints(DialectRegistry &registry) { attachModels<AdjointModel>(registry); }

} // namespace sphere
