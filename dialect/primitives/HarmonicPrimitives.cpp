// What the primitives of the harmonic transforms tell the passes.

#include "dialect/ir/Dialect.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace sphere {

/// The op transforms `axis`, and needs both planes; all other axes are the operand's.
static IndexRule transformAxis(Operation *op, int64_t axis) {
  int64_t rank = getRank(op->getResult(0));
  IndexRule rule;
  rule.factors.assign(rank, FactorKind::Parallel);
  rule.factors[axis] = rule.factors[rank - 2] = FactorKind::Whole;
  rule.operands.push_back(countUp(0, rank));
  rule.operands.front()[axis] = rule.addFactor(FactorKind::Whole);
  return rule;
}

static LogicalResult verifyTransformsAxis(Operation *op, int64_t axis) {
  Shape shape(getShape(op->getOperand(0)));
  ArrayRef<int64_t> result = getShape(op->getResult(0));
  if (axis >= 0 && shape.size() == result.size()) {
    shape[axis] = result[axis];
    if (result.equals(shape) && result.end()[-2] == 2)
      return success();
  }
  return op->emitOpError(
      "expects shapes that differ only on the axis it transforms, with 2 planes before the last");
}

//===- column_fft -----------------------------------------------------------------------------===//

LogicalResult ColumnFftOp::verify() {
  if (failed(verifyTransformsAxis(*this, getRank(getResult()) - 3)))
    return failure();
  if (getOrderCount() % 2 == 0 || getOrderCount() > getPointCount() ||
      getPointCount() > tables::kMaxLongitudes)
    return emitOpError("expects an odd number of orders, and at least as many points");
  return success();
}

IndexRule ColumnFftOp::getIndexRule() { return transformAxis(*this, getRank(getResult()) - 3); }

double ColumnFftOp::countOperations() {
  return 2.5 * double(countElements(getAdjoint() ? getResult() : getInput())) *
         std::log2(double(getPointCount()));
}

std::string ColumnFftOp::summarise() {
  return llvm::formatv("{0}column fft {1}", getAdjoint() ? "inverse " : "", getPointCount());
}

//===- wigner ---------------------------------------------------------------------------------===//

LogicalResult WignerOp::verify() {
  auto isSmall = [](int64_t number) {
    return number >= -tables::kMaxLongitudes && number <= tables::kMaxLongitudes;
  };
  if ((getRows() && getRows()->size() != 2) || !isSmall(getFirstRow()) || !isSmall(getRowStep()) ||
      getRowStep() < 1 || getFirstOrder() > uint64_t(tables::kMaxLongitudes))
    return emitOpError(
        "expects a first row, a positive step and a first order within the limits of a grid");
  if (failed(verifyTransformsAxis(*this, getBatchRank())))
    return failure();
  if (getShape(getAdjoint() ? getResult() : getInput())[getBatchRank()] != getGrid().getNlat())
    return emitOpError() << "expects the rings of " << getGrid();
  return success();
}

tables::WignerTable WignerOp::getTable(int64_t lanes, int64_t tileOrders) {
  tables::Grid grid = getGrid().getValue().keepLatitudes();
  grid.nlon = 1;
  int64_t lastRow = getFirstRow() + (getRowCount() - 1) * getRowStep();
  Interval rows{getFirstRow(), lastRow + 1};
  if (tables::isSymmetric(grid) && getFirstRow() < 0)
    rows = {lastRow < 0 ? -lastRow
                        : std::min(llvm::mod(getFirstRow(), getRowStep()),
                                   llvm::mod(-getFirstRow(), getRowStep())),
            std::max(-getFirstRow(), lastRow) + 1};
  auto firstOrder = int64_t(getFirstOrder());
  Interval orders{firstOrder, firstOrder + getShape(getResult()).back()};
  return {grid, getDegreeCount(), rows, orders, tileOrders, lanes, getRecurs()};
}

std::vector<double> WignerOp::countFunctionsBefore() {
  std::vector<double> counts = {0};
  for (int64_t order : llvm::seq(getShape(getResult()).back())) {
    counts.push_back(counts.back());
    for (int64_t row = 0; row < getRowCount(); ++row)
      counts.back() += double(std::max<int64_t>(
          0, getDegreeCount() - std::max(std::abs(getFirstRow() + row * getRowStep()),
                                         int64_t(getFirstOrder()) + order)));
  }
  return counts;
}

double WignerOp::countTableValues() {
  return countFunctionsBefore().back() * double(getTable(1, 1).getRingCount());
}

IndexRule WignerOp::getIndexRule() { return transformAxis(*this, getBatchRank()); }

double WignerOp::countOperations() {
  auto fields = double(ShapedType::getNumElements(getShape(getInput()).take_front(getBatchRank())));
  return countTableValues() * (4 * fields + (getRecurs() ? 3 : 0));
}

std::string WignerOp::summarise() {
  return llvm::formatv(
      "{0} {1}{2}", getRowCount() == 1 && getFirstRow() == 0 ? "Legendre" : "Wigner",
      getAdjoint() ? "synthesis" : "analysis", getRecurs() ? " by recurrence" : "");
}

SmallVector<AxisMap> WignerOp::getAxisMaps() {
  int64_t orders = getRank(getResult()) - 1;
  AxisMap map{0, orders, orders, [](const IndexSet &set) { return set; }};
  map.widen = toHull;
  map.workBefore = countFunctionsBefore();
  if (!getRows())
    return {map};
  // Vector fields lack only degree 0. With it, their orders are split where scalar fields' are.
  if (getRowCount() == 2 && getFirstRow() == -1 && getRowStep() == 2 && getFirstOrder() == 0)
    for (double &work : llvm::drop_begin(map.workBefore))
      work += 2;
  return {map, {0, orders - 2, orders - 2, map.getSources, nullptr, map.widen}};
}

void WignerOp::restrictTo(const LocalBlock &block) {
  int64_t orders = getRank(getResult()) - 1;
  setFirstOrder(getFirstOrder() + block.factors[orders].getHull().begin);
  if (getRows())
    setRows(ArrayRef<int64_t>{
        getFirstRow() + block.factors[orders - 2].getHull().begin * getRowStep(), getRowStep()});
}

} // namespace sphere
