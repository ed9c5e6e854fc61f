#include "passes/decompose/Decompose.h"

using namespace mlir;

namespace sphere {

/// The heads become one more leading axis of `attend`.
Value decompose(PrimitiveBuilder &builder, AttentionOp op) {
  int64_t axis = getRank(op->getOperand(0)) - 3;
  auto fields = llvm::map_to_vector(op->getOperands().take_front(3), [&](Value field) {
    Shape shape(getShape(field));
    shape[axis] /= op.getHeadCount();
    shape.insert(shape.begin() + axis, op.getHeadCount());
    return builder.reshape(field, shape);
  });
  // A field that is both the keys and the values is fetched only once.
  int64_t values = op->getOperand(1) == op->getOperand(2) ? 0 : 1;
  PairFormula formula{op.getScoreFactor(), {{0, 0}}, {{values, {{1, {}}}}}};
  Value mask;
  if (op->getNumOperands() > 3) {
    mask = builder.exchangeGrids(op->getOperand(3));
    formula.sums.front().terms.front().dots = {std::ssize(formula.dots)};
    formula.dots.push_back({PairFormula::kOnes, PairFormula::kOnes});
  }
  Value packed = AttendOp::create(
      builder, fields[0], ArrayRef(fields).slice(1, 1 + values), mask, op.getPairs(),
      /*exchanged=*/false, /*normalises=*/true, formula, builder.precision);
  if (op.hasLogSums())
    return packed;
  return builder.reshape(builder.slice(packed, axis + 1, 0, getShape(fields[2])[axis + 1]),
                         getShape(op->getResult(0)));
}

} // namespace sphere
