// What each primitive tells the passes: its index rule, its cost and its name.

#include "dialect/analysis/Graph.h"
#include "dialect/primitives/ProductLabels.h"
#include "runtime/tables/FourierStencil.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace sphere {

/// A rule whose factors so far are the axes of the result, all parallel.
static IndexRule startRule(Operation *op) {
  IndexRule rule;
  rule.factors.assign(getRank(op->getResult(0)), FactorKind::Parallel);
  return rule;
}

IndexRule shareLeadingAxes(Operation *op, int64_t shared) {
  IndexRule rule = startRule(op);
  std::fill(rule.factors.begin() + shared, rule.factors.end(), FactorKind::Whole);
  Shape &operand = rule.operands.emplace_back(countUp(0, shared));
  while (std::ssize(operand) < getRank(op->getOperand(0)))
    operand.push_back(rule.addFactor(FactorKind::Whole));
  return rule;
}

//===- fft ------------------------------------------------------------------------------------===//

LogicalResult FftOp::verify() {
  ArrayRef<int64_t> signal = getSignalType().getShape();
  ArrayRef<int64_t> spectrum = getSpectrumType().getShape();
  if (signal.empty() || spectrum.size() != signal.size() + 1 ||
      signal.drop_back() != spectrum.drop_back(2))
    return emitOpError("expects shapes [..., points] and [..., planes, orders]");
  int64_t planes = spectrum.end()[-2];
  if (planes == 0 || planes % 2 != 0 || signal.back() % (planes / 2) != 0 ||
      spectrum.back() > signal.back() / planes + 1 || signal.back() > tables::kMaxLongitudes)
    return emitOpError() << "cannot hold the spectrum of " << signal.back() << " points in "
                         << planes << " planes of " << spectrum.back() << " orders";
  return success();
}

IndexRule FftOp::getIndexRule() { return shareLeadingAxes(*this, getSignalType().getRank() - 1); }

double FftOp::countOperations() {
  return 2.5 * double(getSignalType().getNumElements()) *
         std::log2(double(getSignalType().getShape().back()));
}

std::string FftOp::summarise() {
  return llvm::formatv("{0}fft {1}", getAdjoint() ? "inverse " : "",
                       getSignalType().getShape().back());
}

//===- dft ------------------------------------------------------------------------------------===//

LogicalResult DftOp::verify() {
  ArrayRef<int64_t> signal = getShape(getInverse() ? getResult() : getInput());
  Shape modes(signal);
  if (getReal() && !modes.empty()) {
    modes.back() = modes.back() / 2 + 1;
    modes.push_back(2);
  }
  if (modes.size() < 2 || modes.back() != 2 ||
      !getShape(getInverse() ? getInput() : getResult()).equals(modes))
    return emitOpError("expects points and their modes, with a last axis of 2 if complex");
  return success();
}

IndexRule DftOp::getIndexRule() { return shareLeadingAxes(*this, std::ssize(getPoints()) - 1); }

double DftOp::countOperations() {
  return (getReal() ? 2.5 : 5) * double(ShapedType::getNumElements(getPoints())) *
         std::log2(double(getPoints().back()));
}

std::string DftOp::summarise() {
  return llvm::formatv("{0}{1}fft {2}", getInverse() ? "inverse " : "", getReal() ? "" : "complex ",
                       getPoints().back());
}

//===- banded ---------------------------------------------------------------------------------===//

static Shape getBandedShape(ArrayRef<int64_t> batch, const tables::DiscoFilter &filter,
                            bool fourier, bool onSamples, bool hasFunctions) {
  Shape shape(batch);
  if (hasFunctions)
    shape.push_back(std::ssize(tables::listFunctions(filter.basis)));
  shape.push_back((onSamples ? filter.getSampleRings() : filter.getCentreRings()).size());
  int64_t longitudes = (onSamples ? filter.samples : filter.centres).nlon;
  if (fourier)
    shape.append({2 * longitudes / filter.centres.nlon, filter.centres.nlon / 2 + 1});
  else
    shape.push_back(longitudes);
  return shape;
}

void BandedOp::build(OpBuilder &builder, OperationState &state, Value input, FilterAttr filter,
                     bool fourier, bool adjoint, bool summing) {
  ArrayRef<int64_t> batch = getShape(input).drop_back((fourier ? 3 : 2) + (summing ? 1 : 0));
  Shape shape = getBandedShape(batch, filter.getValue(), fourier, adjoint, !summing);
  build(builder, state, RankedTensorType::get(shape, getElementType(input)), input, filter, fourier,
        adjoint, summing, /*scatters=*/false, /*rings=*/nullptr);
}

tables::DiscoFilter BandedOp::getTable() {
  tables::DiscoFilter table = getFilter().getValue();
  if (std::optional<ArrayRef<int64_t>> rings = getRings()) {
    table.sampleShare = {(*rings)[0], (*rings)[1]};
    table.centreShare = {(*rings)[2], (*rings)[3]};
    if (getAdjoint())
      std::swap(table.sampleShare, table.centreShare);
  }
  return table;
}

LogicalResult BandedOp::verify() {
  if (getRings() && getRings()->size() != 4)
    return emitOpError("expects the begin and end of its input rings and of its output rings");
  ArrayRef<int64_t> batch = getShape(getInput()).take_front(std::max<int64_t>(getBatchRank(), 0));
  Shape input = getBandedShape(batch, getTable(), getFourier(), !getAdjoint(), getSumming());
  Shape result = getBandedShape(batch, getTable(), getFourier(), getAdjoint(), !getSumming());
  if (!getShape(getInput()).equals(input) || !getShape(getResult()).equals(result))
    return emitOpError() << "expects to map " << formatShape(input) << " to "
                         << formatShape(result);
  return success();
}

IndexRule BandedOp::getIndexRule() {
  IndexRule rule = shareLeadingAxes(*this, getBatchRank());
  int64_t rings = getRank(getResult()) - getFieldRank();
  rule.factors[rings] = FactorKind::Window;
  rule.operands.front().end()[-getFieldRank()] = rings;
  return rule;
}

double BandedOp::countOperations() {
  tables::DiscoFilter filter = getTable();
  auto fields = double(ShapedType::getNumElements(getShape(getInput()).take_front(getBatchRank())));
  if (getFourier())
    return 4 * fields * double(tables::countRingPairs(filter)) *
           double(tables::getSpectraPerRingPair(filter, 1));
  return 2 * fields * double(tables::DiscoGeometry(filter).getPointCount()) *
         double(getFilter().getBasis().getFunctionCount() * filter.centres.nlon);
}

std::string BandedOp::summarise() { return getFourier() ? "Fourier stencil" : "direct stencil"; }

//===- contract -------------------------------------------------------------------------------===//

LogicalResult ContractOp::verify() {
  Type element = getElementType(getResult());
  if (getElementType(getRhs()) != element ||
      (getElementType(getLhs()) != element &&
       !(getElementType(getLhs()).isBF16() && element.isF32())))
    return emitOpError("expects one element type, but for a left operand of bf16 beside f32");
  return verifyProductLabels(*this, getLhsLabels(), getRhsLabels());
}

bool ContractOp::hasKernelLayout() {
  int64_t last = getRank(getResult()) - 1;
  return !getRhsLabels().empty() && getRhsLabels().back() == last &&
         !llvm::is_contained(getLhsLabels(), last);
}

IndexRule ContractOp::getIndexRule() {
  IndexRule rule = startRule(*this);
  rule.operands = {Shape(getLhsLabels()), Shape(getRhsLabels())};
  for (int64_t label : getLhsLabels())
    if (label >= std::ssize(rule.factors))
      rule.factors.resize(label + 1, FactorKind::Reduced);
  return rule;
}

double ContractOp::countOperations() {
  return 2 * double(countElements(getResult())) * double(countSummedTerms(*this));
}

std::string ContractOp::summarise() {
  return llvm::formatv("contract over {0}", countSummedTerms(*this));
}

//===- map and map_reduce ---------------------------------------------------------------------===//

template <typename Op> static LogicalResult verifyScalarRegion(Op op, ArrayRef<int64_t> domain) {
  Block &body = op.getBody().front();
  if (op.getOperandAxes().size() != op->getNumOperands() ||
      body.getNumArguments() != op->getNumOperands())
    return op.emitOpError("expects a list of axes and a block argument for each operand");
  for (auto [index, input] : llvm::enumerate(op.getInputs())) {
    auto fits = [&](int64_t axis, int64_t extent) {
      return axis >= 0 && axis < std::ssize(domain) && domain[axis] == extent;
    };
    if (!llvm::all_of_zip(op.getAxesOf(index), getShape(input), fits) ||
        body.getArgument(index).getType() != getElementType(input))
      return op.emitOpError() << "operand " << index << " does not fit its axes or its argument";
  }
  auto yield = dyn_cast<YieldOp>(body.back());
  if (!yield || !llvm::equal(yield.getOperandTypes(), ArrayRef(getElementType(op.getResult()))))
    return op.emitOpError() << "expects its region to yield " << getElementType(op.getResult());
  for (Operation &scalar : body.without_terminator()) {
    if (!isElementwise(&scalar) || isa<ShapedType>(scalar.getResult(0).getType()))
      return scalar.emitOpError("is not a supported scalar operation");
    if (hasNarrowType(&scalar) && !isa<arith::ConstantOp, arith::ExtFOp, arith::TruncFOp>(scalar))
      return scalar.emitOpError(
          "computes in 16 bits, but a region may only convert from and to them");
  }
  return success();
}

/// Conversions from and to 16 bits count as a part of a load or a store.
static double countScalarOps(Region &body) {
  return double(llvm::count_if(body.front().without_terminator(), [](Operation &op) {
    return !isa<arith::ConstantOp>(op) && !hasNarrowType(&op);
  }));
}

static std::string listScalarOps(Region &body) {
  SetVector<StringRef> names;
  for (Operation &op : body.front().without_terminator())
    if (!isa<arith::ConstantOp>(op))
      names.insert(op.getName().stripDialect());
  return names.empty() ? "" : " (" + llvm::join(names, " ") + ")";
}

LogicalResult MapOp::verifyRegions() { return verifyScalarRegion(*this, getShape(getResult())); }

IndexRule MapOp::getIndexRule() {
  IndexRule rule = startRule(*this);
  for (unsigned i = 0; i < getNumOperands(); ++i)
    rule.operands.emplace_back(getAxesOf(i));
  return rule;
}

double MapOp::countOperations() {
  return countScalarOps(getBody()) * double(countElements(getResult()));
}

std::string MapOp::summarise() {
  return (countScalarOps(getBody()) > 0 ? "map" : "copy") + listScalarOps(getBody());
}

LogicalResult MapReduceOp::verifyRegions() {
  Shape kept;
  for (auto [axis, extent] : llvm::enumerate(getDomain()))
    if (!llvm::is_contained(getReduced(), axis))
      kept.push_back(extent);
  if (!getShape(getResult()).equals(kept) || getReduced().empty() ||
      kept.size() + getReduced().size() != getDomain().size() ||
      llvm::any_of(getDomain(), [](int64_t extent) { return extent < 0; }))
    return emitOpError("expects its result to be its domain without the reduced axes");
  return verifyScalarRegion(*this, getDomain());
}

IndexRule MapReduceOp::getIndexRule() {
  IndexRule rule = startRule(*this);
  Shape factors;
  int64_t kept = 0;
  for (int64_t axis : countUp(0, std::ssize(getDomain()))) {
    bool isReduced = llvm::is_contained(getReduced(), axis);
    factors.push_back(isReduced ? rule.addFactor(FactorKind::Reduced) : kept++);
    rule.reducedExtents.append(isReduced ? 1 : 0, getDomain()[axis]);
  }
  for (unsigned i = 0; i < getNumOperands(); ++i)
    rule.operands.push_back(
        llvm::map_to_vector(getAxesOf(i), [&](int64_t axis) { return factors[axis]; }));
  return rule;
}

double MapReduceOp::countOperations() {
  return (countScalarOps(getBody()) + 1) * double(ShapedType::getNumElements(getDomain()));
}

std::string MapReduceOp::summarise() {
  return stringifyReduction(getKind()).str() + listScalarOps(getBody());
}

//===- gather, unfold, concat and reshape -----------------------------------------------------===//

IndexRuns GatherOp::getRuns() {
  IndexRuns runs;
  if (auto range = dyn_cast<RangeAttr>(getIndices())) {
    runs.append({range.getStart(), range.getStep(), getShape(getResult())[getAxis()]});
  } else if (auto listed = dyn_cast<RunsAttr>(getIndices())) {
    for (ArrayRef<int64_t> rest = listed.getTriples(); !rest.empty(); rest = rest.drop_front(3))
      runs.append({rest[0], rest[1], rest[2]});
  } else {
    for (double index : tables::computeProfile(cast<ProfileAttr>(getIndices()).getValue()))
      runs.append({int64_t(index), 1, 1});
  }
  return runs;
}

LogicalResult GatherOp::verify() {
  Shape shape(getShape(getInput()));
  if (getAxis() >= shape.size() || getRank(getResult()) != std::ssize(shape))
    return emitOpError("expects an axis of its operand and result");
  int64_t count = getShape(getResult())[getAxis()];
  auto extent = double(std::exchange(shape[getAxis()], count));
  auto isInside = [&](double index) { return index >= 0 && index < extent; };
  auto fits = [&](const IndexRun &run) {
    auto start = double(run.start);
    return run.fills()
               ? getElementType(getResult()).isFloat()
               : (isInside(start) && isInside(start + double(run.step) * double(run.count - 1)));
  };
  IndexRuns runs = getRuns();
  if (runs.size() != count || !llvm::all_of(runs.get(), fits) ||
      !getShape(getResult()).equals(shape))
    return emitOpError("has indices that do not fit its operand or result");
  return success();
}

IndexRule GatherOp::getIndexRule() {
  IndexRule rule = startRule(*this);
  rule.operands.push_back(countUp(0, getRank(getInput())));
  rule.operands.front()[getAxis()] = rule.addFactor(FactorKind::Whole);
  return rule;
}

double GatherOp::countOperations() { return 0; }
std::string GatherOp::summarise() { return getRuns().isRange() ? "slice" : "gather"; }

LogicalResult UnfoldOp::verify() {
  ArrayRef<int64_t> input = getShape(getInput());
  ArrayRef<int64_t> result = getShape(getResult());
  int64_t batch = getBatchRank();
  int64_t spatial = std::ssize(getStrides());
  bool fits = batch >= 0 && spatial > 0 && std::ssize(getDilations()) == spatial &&
              std::ssize(result) == batch + 2 * spatial &&
              input.take_front(batch) == result.take_front(batch);
  for (int64_t i = 0; fits && i < spatial; ++i)
    fits = getStrides()[i] > 0 && getDilations()[i] > 0 &&
           double(result[batch + i] - 1) * double(getDilations()[i]) +
                   double(result[batch + spatial + i] - 1) * double(getStrides()[i]) <
               double(input[batch + i]);
  return fits ? success() : emitOpError("has windows that do not fit its operand");
}

IndexRule UnfoldOp::getIndexRule() {
  IndexRule rule = shareLeadingAxes(*this, getBatchRank());
  std::fill_n(rule.factors.begin() + getRank(getInput()), getStrides().size(),
              FactorKind::Parallel);
  return rule;
}

double UnfoldOp::countOperations() { return 0; }
std::string UnfoldOp::summarise() { return "windows"; }

IndexRule ConcatOp::getIndexRule() {
  IndexRule rule = startRule(*this);
  int64_t axis = resolveAxis(getAxis(), getRank(getResult()));
  rule.factors[axis] = FactorKind::Whole;
  rule.operands.assign(getNumOperands(), countUp(0, getRank(getResult())));
  for (Shape &operand : rule.operands)
    operand[axis] = rule.addFactor(FactorKind::Whole);
  return rule;
}

double ConcatOp::countOperations() { return 0; }
std::string ConcatOp::summarise() { return "concat"; }

/// A result axis can be cut if an operand axis starts at the same place in the row-major order and
/// is a multiple of it: the axis itself, or one that is split with this as its outer part.
IndexRule ReshapeOp::getIndexRule() {
  IndexRule rule = shareLeadingAxes(*this, 0);
  ArrayRef<int64_t> from = getShape(getInput());
  ArrayRef<int64_t> to = getShape(getResult());
  auto countBefore = [](ArrayRef<int64_t> shape, size_t axis) {
    return ShapedType::getNumElements(shape.take_front(axis));
  };
  for (size_t i = 0; i < from.size(); ++i) {
    for (size_t j = 0; j < to.size(); ++j) {
      if (from[i] > 1 && to[j] > 1 && from[i] % to[j] == 0 &&
          countBefore(from, i) == countBefore(to, j)) {
        rule.factors[j] = FactorKind::Parallel;
        rule.operands.front()[i] = int64_t(j);
      }
    }
  }
  return rule;
}

double ReshapeOp::countOperations() { return 0; }
std::string ReshapeOp::summarise() { return "reshape"; }

//===- table ----------------------------------------------------------------------------------===//

tables::Recipe::Content TableOp::getContent(Attribute recipe) {
  if (auto profile = dyn_cast<ProfileAttr>(recipe))
    return profile.getValue();
  if (auto weights = dyn_cast<ExactWeightsAttr>(recipe))
    return tables::ExactWeights{weights.getGrid().getValue()};
  auto points = cast<PointsAttr>(recipe);
  return tables::WignerPoints{points.getBandwidth(), points.getOnSphere(),
                              points.getAngles().asArrayRef().vec()};
}

LogicalResult TableOp::verify() {
  std::vector<int64_t> shape = tables::getTableShape(getContent(getRecipe()));
  if (!getShape(getResult()).equals(shape))
    return emitOpError() << "has a recipe of " << formatShape(shape) << " values";
  return success();
}

} // namespace sphere
