#include "dialect/analysis/Graph.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace sphere {

/// Whether `batches` matrices of `rows` by `columns` lie in `operand`, as a library can take them.
static bool holdsMatrices(Value operand, ArrayRef<int64_t> strides, int64_t batches, int64_t rows,
                          int64_t columns) {
  if (strides.size() != 4 || std::ranges::min(strides) < 0 ||
      std::max(strides[2], strides[3]) > INT32_MAX)
    return false;
  auto last = double(strides[0]);
  for (auto [stride, extent] : llvm::zip(strides.drop_front(), Shape{batches, rows, columns}))
    last += double(stride) * double(extent - 1);
  return last < double(countElements(operand)) &&
         (strides[3] == 1 ? strides[2] >= columns : strides[2] == 1 && strides[3] >= rows);
}

LogicalResult GemmOp::verify() {
  Type factor = getElementType(getLhs());
  if (getElementType(getRhs()) != factor ||
      !llvm::is_contained({factor, widen(factor)}, getElementType(getResult())))
    return emitOpError("expects operands of one type, and a result of that type or of f32");
  auto isCountable = [](int64_t extent) { return extent > 0 && extent <= INT32_MAX; };
  if (getRank(getResult()) != 3 || !llvm::all_of(getExtents(), isCountable) ||
      getExtents()[2] > getShape(getResult())[2])
    return emitOpError("expects batches, rows, columns and a depth from 1 to 2^31 - 1");
  auto [batches, rows, columns, depth] = getExtents();
  if (!holdsMatrices(getLhs(), getLhsStrides(), batches, rows, depth) ||
      !holdsMatrices(getRhs(), getRhsStrides(), batches, depth, columns))
    return emitOpError("has strides that do not fit its operands");
  return success();
}

IndexRule GemmOp::getIndexRule() {
  IndexRule rule;
  rule.factors.assign(3, FactorKind::Whole);
  for (Value operand : getOperands())
    rule.operands.push_back(llvm::map_to_vector(
        getShape(operand), [&](int64_t) { return rule.addFactor(FactorKind::Whole); }));
  return rule;
}

double GemmOp::countOperations() {
  auto [batches, rows, columns, depth] = getExtents();
  return 2 * double(batches * rows * columns) * double(depth);
}

std::string GemmOp::summarise() {
  auto [batches, rows, columns, depth] = getExtents();
  Type factor = getElementType(getLhs());
  return llvm::formatv(
      "{0} by {1} in {2}", formatShape({rows, depth}), formatShape({depth, columns}),
      factor.isF32() && getPrecision() >= Rounding::Tf32 ? "tf32" : getName(toElementType(factor)));
}

} // namespace sphere
