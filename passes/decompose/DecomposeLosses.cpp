#include "passes/decompose/Decompose.h"

using namespace mlir;

namespace sphere {
namespace {

Value averageAll(PrimitiveBuilder &b, Value input) {
  return b.reduce(Reduction::Mean, input, countUp(0, getRank(input)));
}

/// `loss` where the label is a class, and NaN elsewhere.
Value requireClass(PrimitiveBuilder &b, Value loss, Value label, int64_t classes) {
  Type element = loss.getType();
  Value nearest = math::FloorOp::create(b, label);
  nearest = arith::MaximumFOp::create(b, nearest, b.scalar(element, 0));
  nearest = arith::MinimumFOp::create(b, nearest, b.scalar(element, double(classes - 1)));
  Value isClass = arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ, nearest, label);
  return arith::SelectOp::create(b, isClass, loss, b.scalar(element, NAN));
}

} // namespace

Value decompose(PrimitiveBuilder &b, SquaredErrorOp op) {
  Value squares = b.map(getShape(op.getTarget()),
                        {Labelled::inOrder(op.getPrediction()), Labelled::inOrder(op.getTarget())},
                        [&](ValueRange x) {
                          Value error = arith::SubFOp::create(b, x[0], x[1]);
                          return arith::MulFOp::create(b, error, error);
                        });
  return averageAll(b, integrate(b, squares, op.getGrid(), 0.5));
}

Value decompose(PrimitiveBuilder &b, CrossEntropyOp op) {
  Type element = getElementType(op);
  ArrayRef<int64_t> domain = getShape(op.getLogits());
  int64_t axis = op.getClassAxis();
  Labelled logits = Labelled::inOrder(op.getLogits());
  Shape positions = logits.labels;
  positions.erase(positions.begin() + axis);

  // With the largest logit taken off, no exponential overflows and their sum is at least 1.
  Labelled largest{b.reduce(Reduction::Max, logits.value, axis), positions};
  Value sum = b.reduce(Reduction::Sum, domain, axis, {logits, largest}, [&](ValueRange x) {
    return math::ExpOp::create(b, arith::SubFOp::create(b, x[0], x[1]));
  });
  Labelled logSum{b.map(getShape(sum), Labelled::inOrder(sum),
                        [&](ValueRange x) { return math::LogOp::create(b, x[0]); }),
                  positions};
  auto getSurprise = [&](ValueRange x) -> Value {
    return arith::SubFOp::create(b, x[2], arith::SubFOp::create(b, x[0], x[1]));
  };
  if (!op.hasIndices())
    return averageAll(
        b, b.reduce(Reduction::Sum, domain, axis,
                    {logits, largest, logSum, Labelled::inOrder(op.getTarget())},
                    [&](ValueRange x) { return arith::MulFOp::create(b, x[3], getSurprise(x)); }));

  int64_t count = op.getClassCount();
  Labelled classes{b.constant(count, element, llvm::to_vector_of<double>(llvm::seq(count))),
                   {axis}};
  // A product with 0 would turn the −∞ of a masked class into NaN.
  Value losses =
      b.reduce(Reduction::Sum, domain, axis,
               {logits, largest, logSum, {op.getTarget(), positions}, classes}, [&](ValueRange x) {
                 Value isLabel = arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ, x[3], x[4]);
                 Value surprise = getSurprise(x);
                 return arith::SelectOp::create(b, isLabel, surprise, b.scalar(element, 0));
               });
  return averageAll(b, b.map(getShape(losses),
                             {Labelled::inOrder(losses), Labelled::inOrder(op.getTarget())},
                             [&](ValueRange x) { return requireClass(b, x[0], x[1], count); }));
}

} // namespace sphere
