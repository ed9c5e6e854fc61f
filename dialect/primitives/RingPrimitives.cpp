// What the primitives of ring grids tell the passes.

#include "dialect/ir/Dialect.h"
#include "runtime/tables/Points.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace sphere {

/// One of the two ranges in the attribute `part`.
template <typename Op> static Interval getPartOr(Op op, size_t which, int64_t whole) {
  std::optional<ArrayRef<int64_t>> part = op.getPart();
  return part ? Interval{(*part)[2 * which], (*part)[2 * which + 1]} : Interval{0, whole};
}

static bool liesWithin(Interval part, Interval whole) { return whole.intersect(part) == part; }

static Interval moveInto(Interval outer, Interval part) {
  return {outer.begin + part.begin, outer.begin + part.end};
}

//===- ring_fft -------------------------------------------------------------------------------===//

Interval RingFftOp::getRingRange() { return getPartOr(*this, 0, getGrid().getNlat()); }
Interval RingFftOp::getPointRange() {
  return getPartOr(*this, 1, getGrid().getValue().countPoints());
}

LogicalResult RingFftOp::verify() {
  if (getGrid().isRectangular() || getGrid().getKind() == tables::GridKind::HealpixNested)
    return emitOpError("expects a ring grid whose points go ring by ring");
  tables::Points points(getGrid().getValue());
  if (getPart() && (getPart()->size() != 4 || getPointRange().empty() ||
                    !liesWithin(getPointRange(), points.findPoints({0, getGrid().getNlat()})) ||
                    getRingRange() != points.findRings(getPointRange()) ||
                    (!getAdjoint() && getPointRange() != points.findPoints(getRingRange()))))
    return emitOpError("expects the begin and the end of some rings, and of their points");
  ArrayRef<int64_t> signal = getShape(getSignal());
  ArrayRef<int64_t> spectrum = getShape(getSpectrum());
  if (signal.empty() || spectrum.size() != signal.size() + 2 ||
      signal.drop_back() != spectrum.drop_back(3) || signal.back() != getPointRange().size() ||
      !spectrum.drop_back().take_back(2).equals({getRingRange().size(), 2}) ||
      spectrum.back() < 1 || spectrum.back() > tables::kMaxLongitudes)
    return emitOpError() << "expects shapes [..., " << getPointRange().size() << "] and [..., "
                         << getRingRange().size() << ", 2, orders]";
  return success();
}

tables::ChirpTable RingFftOp::getTable() {
  return {getGrid().getValue(), getRingRange(), getShape(getSpectrum()).back()};
}

Shape RingFftOp::listRings(const tables::ChirpLayout &layout) {
  tables::Points points(getGrid().getValue());
  Interval held = getPointRange();
  Shape numbers;
  for (const tables::ChirpLayout::Pair &pair : layout.pairs) {
    for (int64_t ring : pair) {
      Interval own = points.findPoints({ring, ring + 1});
      numbers.append({ring - getRingRange().begin, own.begin - held.begin,
                      own.intersect(held).begin - own.begin, own.intersect(held).end - own.begin});
    }
  }
  return numbers;
}

IndexRule RingFftOp::getIndexRule() { return shareLeadingAxes(*this, getRank(getSignal()) - 1); }

double RingFftOp::countOperations() {
  tables::ChirpLayout layout = getTable().layOut();
  double operations = 0;
  for (const tables::ChirpLayout::Group &group : layout.groups) {
    auto length = double(group.blocks * layout.block);
    operations += length * (10 * std::log2(length) + 12);
  }
  return operations * double(countFields());
}

std::string RingFftOp::summarise() {
  return llvm::formatv("{0}fft of {1} rings", getAdjoint() ? "inverse " : "",
                       getRingRange().size());
}

SmallVector<AxisMap> RingFftOp::getAxisMaps() {
  int64_t axis = getRank(getSignal()) - 1;
  auto points = std::make_shared<tables::Points>(getGrid().getValue());
  Interval rings = getRingRange();
  Interval held = getPointRange();
  auto findStart = [=](int64_t ring) {
    return points->countBefore(rings.begin + ring) - held.begin;
  };
  auto findRings = [=](Interval some) {
    Interval found = points->findRings(moveInto(held, some));
    return found.empty() ? found : Interval{found.begin - rings.begin, found.end - rings.begin};
  };
  AxisMap map{.operandAxis = axis, .resultAxis = axis, .widen = toHull};
  if (getAdjoint()) {
    map.getSources = [=](const IndexSet &set) { return IndexSet(findRings(set.getHull())); };
    return {map};
  }
  map.getSources = [=](const IndexSet &set) {
    return IndexSet(findStart(set.getHull().begin), findStart(set.getHull().end));
  };
  // A ring goes to the rank that holds most of it.
  map.getBoundary = [=](int64_t point) {
    int64_t ring = findRings({0, point}).end;
    return ring > 0 && findStart(ring) - point > point - findStart(ring - 1) ? ring - 1 : ring;
  };
  return {map};
}

void RingFftOp::restrictTo(const LocalBlock &block) {
  int64_t axis = getRank(getSignal()) - 1;
  Interval read = block.operands.front()[axis].getHull();
  Interval written = block.factors[axis].getHull();
  Interval rings = moveInto(getRingRange(), getAdjoint() ? read : written);
  Interval points = moveInto(getPointRange(), getAdjoint() ? written : read);
  setPart(Shape{rings.begin, rings.end, points.begin, points.end});
}

//===- interpolate ----------------------------------------------------------------------------===//

tables::InterpolationTable InterpolateOp::getTable() {
  auto countPoints = [&](bool isFrom) {
    return (isFrom ? getFrom() : getTo()).getValue().countPoints();
  };
  return {getFrom().getValue(), getTo().getValue(), getAdjoint(),
          getPartOr(*this, 1, countPoints(getAdjoint())),
          getPartOr(*this, 0, countPoints(!getAdjoint()))};
}

LogicalResult InterpolateOp::verify() {
  if (getPart() && getPart()->size() != 4)
    return emitOpError("expects the begin and the end of its operand's and its result's points");
  tables::InterpolationTable table = getTable();
  Interval allRows{0, (table.adjoint ? table.from : table.to).countPoints()};
  Interval allColumns{0, (table.adjoint ? table.to : table.from).countPoints()};
  ArrayRef<int64_t> input = getShape(getInput());
  ArrayRef<int64_t> result = getShape(getResult());
  if (input.empty() || result.empty() || input.drop_back() != result.drop_back() ||
      !liesWithin(table.rows, allRows) || !liesWithin(table.columns, allColumns) ||
      input.back() != table.columns.size() || result.back() != table.rows.size() ||
      !liesWithin(table.findColumns(table.rows), table.columns) ||
      table.countEntries() > tables::kMaxInterpolationEntries)
    return emitOpError("has shapes or a part that do not fit its grids");
  return success();
}

IndexRule InterpolateOp::getIndexRule() {
  int64_t last = getRank(getResult()) - 1;
  IndexRule rule = shareLeadingAxes(*this, last);
  rule.factors[last] = FactorKind::Parallel;
  return rule;
}

double InterpolateOp::countOperations() {
  return 2 * double(getTable().countEntries()) * double(product(getShape(getResult()).drop_back()));
}

std::string InterpolateOp::summarise() {
  return getAdjoint() ? "adjoint interpolation" : "interpolation";
}

SmallVector<AxisMap> InterpolateOp::getAxisMaps() {
  int64_t axis = getRank(getResult()) - 1;
  auto getSources = [table = getTable()](const IndexSet &set) {
    Interval found = table.findColumns(moveInto(table.rows, set.getHull()));
    return found.empty()
               ? IndexSet()
               : IndexSet(found.begin - table.columns.begin, found.end - table.columns.begin);
  };
  return {{.operandAxis = axis, .resultAxis = axis, .getSources = getSources, .widen = toHull}};
}

void InterpolateOp::restrictTo(const LocalBlock &block) {
  tables::InterpolationTable table = getTable();
  Interval columns = moveInto(table.columns, block.operands.front().back().getHull());
  Interval rows = moveInto(table.rows, block.factors[getRank(getResult()) - 1].getHull());
  setPart(Shape{columns.begin, columns.end, rows.begin, rows.end});
}

} // namespace sphere
