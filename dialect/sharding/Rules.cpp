// How each primitive is sharded, where its index rule does not say it all.

#include "dialect/ir/Dialect.h"

#include "mlir/IR/Builders.h"

#include <numeric>

using namespace mlir;

namespace sphere {
namespace {

/// The sources of a gather with more runs are fetched with the gaps between them.
constexpr size_t kFewRuns = 8;

IndexSet mapIntervals(const IndexSet &set, function_ref<Interval(Interval)> change) {
  return IndexSet(llvm::map_to_vector(set.getIntervals(), change));
}

} // namespace

Shape getFactorExtents(Operation *op) {
  IndexRule rule = cast<Primitive>(op).getIndexRule();
  Shape extents(getShape(op->getResult(0)));
  extents.append(rule.reducedExtents);
  extents.resize(rule.factors.size(), 1);
  for (auto [index, operand, factors] : llvm::enumerate(op->getOperands(), rule.operands))
    for (auto [extent, factor] : llvm::zip(getShape(operand), factors))
      if ((rule.factors[factor] == FactorKind::Window && !rule.isInStep(index)) ||
          factor >= getRank(op->getResult(0)))
        extents[factor] = extent;
  return extents;
}

SmallVector<AxisMap> BandedOp::getAxisMaps() {
  auto getSources = [bands = tables::findBands(getTable(), getAdjoint())](const IndexSet &rings) {
    Interval hull = rings.getHull();
    return toHull(IndexSet(ArrayRef(bands).slice(hull.begin, hull.size())));
  };
  return {{.operand = 0,
           .operandAxis = getRank(getInput()) - getFieldRank(),
           .resultAxis = getRank(getResult()) - getFieldRank(),
           .getSources = getSources,
           .widen = toHull,
           .scatters = getScatters()}};
}

void BandedOp::restrictTo(const LocalBlock &block) {
  Interval inputs = block.operands.front().end()[-getFieldRank()].getHull();
  Interval outputs = block.factors[getRank(getResult()) - getFieldRank()].getHull();
  int64_t in = getRings() ? (*getRings())[0] : 0;
  int64_t out = getRings() ? (*getRings())[2] : 0;
  setRings(Shape{in + inputs.begin, in + inputs.end, out + outputs.begin, out + outputs.end});
  setScatters(false);
}

void MapReduceOp::restrictTo(const LocalBlock &block) {
  Shape domain(getDomain());
  const IndexSet *kept = block.factors.begin();
  const IndexSet *reduced = kept + getRank(getResult());
  double share = 1;
  for (auto [axis, extent] : llvm::enumerate(domain)) {
    bool isReduced = llvm::is_contained(getReduced(), int64_t(axis));
    int64_t local = (isReduced ? reduced++ : kept++)->size();
    share *= isReduced ? double(local) / double(extent) : 1;
    extent = local;
  }
  setDomain(domain);
  if (getKind() != Reduction::Mean || share == 1)
    return;
  // The ranks add up their means, each weighted by its share of the terms.
  Operation *yield = getBody().front().getTerminator();
  ImplicitLocOpBuilder builder(getLoc(), yield);
  Value weight =
      arith::ConstantOp::create(builder, builder.getFloatAttr(getElementType(getResult()), share));
  yield->setOperand(0, arith::MulFOp::create(builder, yield->getOperand(0), weight));
}

SmallVector<AxisMap> GatherOp::getAxisMaps() {
  auto axis = int64_t(getAxis());
  auto runs = std::make_shared<IndexRuns>(getRuns());
  auto listed = dyn_cast<RunsAttr>(getIndices());
  std::optional<int64_t> shift = listed ? listed.getShift() : std::nullopt;
  bool isIrregular = isa<ProfileAttr>(getIndices()) || (!shift && runs->get().size() > kFewRuns);
  AxisMap map{0, axis, axis,
              [=](const IndexSet &set) { return runs->select(set).getSources(isIrregular); }};
  map.skipsSurplus = true;
  if (shift)
    map.getBoundary = [=](int64_t at) { return at + *shift; };
  else if (!isIrregular && !runs->hasFill())
    map.getBoundary = [=](int64_t at) { return runs->countBelow(at); };
  return {map};
}

void GatherOp::restrictTo(const LocalBlock &block) {
  IndexRuns runs = getRuns().select(block.factors[getAxis()]);
  setIndicesAttr(
      RunsAttr::get(getContext(), runs.locateIn(block.operands.front()[getAxis()]), std::nullopt));
  if (!block.writesConstants)
    removeFillAttr();
}

SmallVector<AxisMap> UnfoldOp::getAxisMaps() {
  SmallVector<AxisMap> maps;
  for (auto [i, stride, dilation] : llvm::enumerate(getStrides(), getDilations())) {
    int64_t axis = getBatchRank() + int64_t(i);
    int64_t span = (getShape(getResult())[axis] - 1) * dilation + 1;
    auto getSources = [span, stride](const IndexSet &windows) {
      return mapIntervals(windows, [&](Interval part) {
        return Interval{part.begin * stride, (part.end - 1) * stride + span};
      });
    };
    maps.push_back({0, axis, axis + std::ssize(getStrides()), getSources, nullptr, toHull});
  }
  return maps;
}

SmallVector<AxisMap> ConcatOp::getAxisMaps() {
  int64_t axis = resolveAxis(getAxis(), getRank(getResult()));

  SmallVector<AxisMap> maps;
  Interval place;
  for (auto [index, part] : llvm::enumerate(getInputs())) {
    place = {place.end, place.end + getShape(part)[axis]};
    auto getSources = [place](const IndexSet &set) {
      return IndexSet(place).locate(set.intersect(IndexSet(place)));
    };
    maps.push_back({unsigned(index), axis, axis, getSources});
    if (getLeader() == index)
      maps.back().getBoundary = [place](int64_t at) { return at + place.begin; };
  }
  return maps;
}

/// Two axes correspond if they start at the same place in the row-major order. They can be cut
/// wherever the elements before the cut make whole entries of both.
SmallVector<AxisMap> ReshapeOp::getAxisMaps() {
  ArrayRef<int64_t> from = getShape(getInput());
  ArrayRef<int64_t> to = getShape(getResult());
  SmallVector<AxisMap> maps;
  for (size_t i = 0, j = 0; i < from.size() && j < to.size() && countElements(getInput()) > 0;) {
    int64_t fromRest = ShapedType::getNumElements(from.drop_front(i));
    int64_t toRest = ShapedType::getNumElements(to.drop_front(j));
    if (fromRest != toRest || (from[i] == 1) != (to[j] == 1)) {
      ++(fromRest > toRest || (fromRest == toRest && from[i] == 1) ? i : j);
      continue;
    }
    int64_t cuts = std::gcd(from[i], to[j]);
    int64_t fromUnit = from[i] / cuts;
    int64_t toUnit = to[j] / cuts;
    auto roundOutwards = [toUnit](int64_t unit) {
      return [=](const IndexSet &set) {
        return mapIntervals(set, [&](Interval part) {
          return Interval{part.begin / toUnit * unit,
                          llvm::divideCeilSigned(part.end, toUnit) * unit};
        });
      };
    };
    maps.push_back({0, int64_t(i++), int64_t(j++), roundOutwards(fromUnit),
                    [=](int64_t at) { return (at + fromUnit / 2) / fromUnit * toUnit; },
                    roundOutwards(toUnit)});
  }
  return maps;
}

} // namespace sphere
