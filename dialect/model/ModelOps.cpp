// The shape rules of the model ops, which are also their verifiers.

#include "dialect/ir/Dialect.h"
#include "dialect/model/Einsum.h"
#include "runtime/Spelling.h"

#include <numbers>

using namespace mlir;

namespace sphere {

FailureOr<RankedTensorType> inferResultType(Operation *op) {
  if (op->getNumOperands() == 0 && !op->hasTrait<OpTrait::ZeroOperands>())
    return op->emitOpError("expects at least one operand");
  // Its operands need not have one precision.
  if (auto gradient = dyn_cast<GradientOp>(op))
    return failed(gradient.inferShape()) ? FailureOr<RankedTensorType>()
                                         : gradient.getInput().getType();
  auto emitError = [&] { return op->emitError(); };
  for (Value operand : op->getOperands()) {
    if (failed(verifySize(getShape(operand), emitError)))
      return failure();
    // A field of 16 bits has coefficients of complex<f32>.
    auto firstReal = llvm::find_if_not(op->getOperands(), isComplex);
    Value first = firstReal == op->operand_end() ? op->getOperand(0) : *firstReal;
    if (getRealType(operand) !=
        (isComplex(operand) ? widen(getRealType(first)) : getRealType(first)))
      return op->emitOpError() << "expects operands of one element type, but got "
                               << getElementType(first) << " and " << getElementType(operand);
  }
  FailureOr<Shape> shape = cast<ModelOp>(op).inferShape();
  if (failed(shape) || failed(verifySize(*shape, emitError)))
    return failure();
  Type real = getRealType(op->getNumOperands() > 0 ? op->getOperand(0) : op->getResult(0));
  return RankedTensorType::get(
      *shape, cast<ModelOp>(op).isResultComplex() ? ComplexType::get(widen(real)) : real);
}

LogicalResult verifyModelOp(Operation *op) {
  // A misspelt attribute would otherwise be ignored.
  for (NamedAttribute attribute : op->getDiscardableAttrs())
    if (!attribute.getName().getValue().contains('.'))
      return op->emitOpError() << "has no attribute " << attribute.getName()
                               << suggest(attribute.getName().getValue(),
                                          llvm::map_range(
                                              op->getName().getAttributeNames(),
                                              [](StringAttr name) { return name.getValue(); }));
  FailureOr<RankedTensorType> expected = inferResultType(op);
  if (failed(expected))
    return failure();
  if (op->getResult(0).getType() != *expected)
    return op->emitOpError() << "computes " << *expected << ", but its result is declared as "
                             << op->getResult(0).getType();
  return success();
}

LogicalResult verifyOnGrid(Operation *op, Value field, GridAttr grid) {
  if (getShape(field).take_back(grid.getRank()).equals(grid.getFieldShape()))
    return success();
  return op->emitOpError() << "expects the input shape to end in "
                           << formatShape(grid.getFieldShape()) << " to match " << grid
                           << ", but got " << field.getType();
}

static FailureOr<int64_t> verifyAxis(Operation *op, int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    return op->emitOpError() << "axis " << axis << " is out of range for a tensor with " << rank
                             << " axes";
  return resolveAxis(axis, rank);
}

static FailureOr<Shape> verifyDistinctAxes(Operation *op, ArrayRef<int64_t> axes, int64_t rank) {
  Shape resolved;
  for (int64_t axis : axes) {
    FailureOr<int64_t> index = verifyAxis(op, axis, rank);
    if (failed(index))
      return failure();
    if (llvm::is_contained(resolved, *index))
      return op->emitOpError() << "lists axis " << *index << " twice";
    resolved.push_back(*index);
  }
  return resolved;
}

static LogicalResult verifyBias(Operation *op, Value bias, int64_t outputs) {
  if (bias && isComplex(bias) && !isComplex(op->getOperand(0)) && !isComplex(op->getOperand(1)))
    return op->emitOpError("expects a real bias, since its input and its weight are real");
  if (!bias || getShape(bias).equals({outputs}))
    return success();
  return op->emitOpError() << "expects a bias of shape " << outputs
                           << ", one value per output, but got " << bias.getType();
}

static LogicalResult verifyGroups(Operation *op, int64_t groups, int64_t inputs, int64_t outputs) {
  if (groups >= 1 && inputs % groups == 0 && outputs % groups == 0)
    return success();
  return op->emitOpError() << "expects the number of groups to divide the " << inputs
                           << " input and " << outputs << " output channels, but got " << groups;
}

/// Null, after a diagnostic, if the attributes do not make a filter.
template <typename Op> static FilterAttr makeFilter(Op op, bool transposed, GridAttr through) {
  GridAttr centres = transposed ? op.getFrom() : op.getTo();
  GridAttr samples = transposed ? op.getTo() : op.getFrom();
  FloatAttr cutoff = op.getCutoffAttr();
  if (!cutoff && centres.getNlat() == 1) {
    op.emitOpError("needs a cutoff, since a grid of one ring has no default");
    return {};
  }
  if (!cutoff)
    cutoff = Builder(op).getF64FloatAttr(std::numbers::pi / double(centres.getNlat() - 1));
  Rules rules = op.getRules().value_or(Rules::V09);
  Norm norm = op.getNorm().value_or(rules == Rules::V08 ? Norm::Mean : Norm::Nodal);
  return FilterAttr::getChecked([&] { return op.emitOpError(); }, op.getContext(), centres, samples,
                                op.getBasis(), norm, cutoff, rules, transposed, through);
}

template <typename Op> static FailureOr<Shape> inferDiscoShape(Op op) {
  if (failed(verifyAligned([&] { return op.emitOpError(); }, op.getFrom(), op.getTo())) ||
      failed(verifyOnGrid(op, op.getInput(), op.getFrom())) || !op.getFilter())
    return failure();
  Shape shape(getShape(op.getInput()));
  if (shape.size() < 3)
    return op.emitOpError()
           << "expects an input of shape [..., channels, rings, longitudes], but got "
           << op.getInput().getType();
  ArrayRef<int64_t> weight = getShape(op.getWeight());
  if (weight.size() != 3)
    return op.emitOpError() << "expects a weight of shape [outputs, inputs / groups, functions], "
                            << "but got " << op.getWeight().getType();
  int64_t inputs = shape.end()[-3];
  auto groups = int64_t(op.getGroups());
  if (failed(verifyGroups(op, groups, inputs, weight[0])))
    return failure();
  Shape expected = {weight[0], inputs / groups, op.getBasis().getFunctionCount()};
  if (!weight.equals(expected))
    return op.emitOpError() << "expects a weight of shape " << formatShape(expected) << " for "
                            << expected[1] << " input channels in each group and the "
                            << expected[2] << " functions of " << op.getBasis() << ", but got "
                            << op.getWeight().getType();
  if (failed(verifyBias(op, op.getBias(), weight[0])))
    return failure();
  shape.pop_back_n(3);
  shape.append({weight[0], op.getTo().getNlat(), op.getTo().getNlon()});
  return shape;
}

FilterAttr DiscoConvOp::getFilter() {
  return makeFilter(*this, /*transposed=*/false, getThroughAttr());
}
FilterAttr DiscoConvTransposeOp::getFilter() {
  return makeFilter(*this, /*transposed=*/true, getThroughAttr());
}
FilterAttr KfacDiscoFactorOp::getFilter() { return makeFilter(*this, getTransposed(), {}); }
FailureOr<Shape> DiscoConvOp::inferShape() { return inferDiscoShape(*this); }
FailureOr<Shape> DiscoConvTransposeOp::inferShape() { return inferDiscoShape(*this); }

FailureOr<Shape> ResampleOp::inferShape() {
  if (failed(verifyOnGrid(*this, getInput(), getFrom())))
    return failure();
  if (isComplex(getInput()) && getMode().value_or(ResampleMode::Bilinear) != ResampleMode::Bilinear)
    return emitOpError() << "cannot blend complex numbers in mode "
                         << stringifyResampleMode(*getMode()) << ", which is for angles";
  if (!getFrom().isRectangular() || !getTo().isRectangular()) {
    if (getMode().value_or(ResampleMode::Bilinear) != ResampleMode::Bilinear)
      return emitOpError() << "takes only the mode bilinear on a ring grid, but got "
                           << stringifyResampleMode(*getMode())
                           << "; resample the sine and the cosine of an angle";
    tables::InterpolationTable matrix{getFrom().getValue(),
                                      getTo().getValue(),
                                      /*adjoint=*/false,
                                      {0, getTo().getValue().countPoints()},
                                      {}};
    if (matrix.countEntries() > tables::kMaxInterpolationEntries)
      return emitOpError() << "would blend " << matrix.countEntries()
                           << " pairs of points, but the limit on a ring grid is 2^31";
  }
  return getTo().getFieldShape(getLeadingShape(getInput(), getFrom()));
}

FailureOr<Shape> IntegrateOp::inferShape() {
  if (failed(verifyOnGrid(*this, getInput(), getGrid())))
    return failure();
  return Shape(getLeadingShape(getInput(), getGrid()));
}

FailureOr<Shape> LinearOp::inferShape() {
  Shape shape(getShape(getInput()));
  FailureOr<int64_t> axis = verifyAxis(*this, int64_t(getAxis()), std::ssize(shape));
  if (failed(axis))
    return failure();
  ArrayRef<int64_t> weight = getShape(getWeight());
  if (weight.size() != 2 || weight[1] != shape[*axis])
    return emitOpError() << "expects a weight of shape [outputs, " << shape[*axis]
                         << "] to match axis " << *axis << " of the input, but got "
                         << getWeight().getType();
  if (failed(verifyBias(*this, getBias(), weight[0])))
    return failure();
  shape[*axis] = weight[0];
  return shape;
}

FailureOr<Shape> ConvOp::inferShape() {
  ArrayRef<int64_t> weight = getShape(getWeight());
  Shape shape(getShape(getInput()));
  int64_t spatial = getSpatialRank();
  if (spatial < 1 || spatial > 3)
    return emitOpError() << "expects a weight of shape [outputs, inputs / groups] and one to three "
                         << "kernel extents, but got " << getWeight().getType();
  int64_t channels = std::ssize(shape) - spatial - 1;
  if (channels < 0)
    return emitOpError() << "expects a channel axis before the " << spatial
                         << " axes that it convolves, but got " << getInput().getType();
  auto groups = int64_t(getGroups());
  if (failed(verifyGroups(*this, groups, shape[channels], weight[0])) ||
      failed(verifyBias(*this, getBias(), weight[0])))
    return failure();
  if (weight[1] != shape[channels] / groups)
    return emitOpError() << "expects a weight for " << shape[channels] / groups
                         << " input channels in each group, but got " << getWeight().getType();
  Shape strides = getStrides();
  Shape dilations = getDilations();
  for (auto [name, steps] : {std::pair("stride", &strides), std::pair("dilation", &dilations)})
    if (std::ssize(*steps) != spatial || *llvm::min_element(*steps) < 1)
      return emitOpError() << "expects one positive " << name << " for each of the " << spatial
                           << " axes that it convolves, but got [" << ArrayRef(*steps) << "]";
  shape[channels] = weight[0];
  for (int64_t i = 0; i < spatial; ++i) {
    int64_t &extent = shape[channels + 1 + i];
    int64_t taps = weight[2 + i];
    if (taps < 1 || extent < 1 || taps - 1 > (extent - 1) / dilations[i])
      return emitOpError() << "cannot fit a window of " << taps << " weights with dilation "
                           << dilations[i] << " into the " << extent << " entries of axis "
                           << channels + 1 + i;
    extent = (extent - 1 - dilations[i] * (taps - 1)) / strides[i] + 1;
  }
  Shape windows = shape;
  windows[channels] = getShape(getInput())[channels];
  llvm::append_range(windows, weight.drop_front(2));
  if (failed(verifySize(windows, [&] {
        return emitOpError("has too many windows, which count as one tensor: ");
      })))
    return failure();
  return shape;
}

FailureOr<Shape> ReshardOp::inferShape() { return Shape(getShape(getInput())); }

FailureOr<Shape> EinsumOp::inferShape() {
  FailureOr<Einsum> einsum = parseEinsum(*this);
  if (failed(einsum))
    return failure();
  return Shape(ArrayRef(einsum->extents).take_front(einsum->resultRank));
}

FailureOr<Shape> SliceOp::inferShape() {
  Shape shape(getShape(getInput()));
  FailureOr<int64_t> axis = verifyAxis(*this, int64_t(getAxis()), std::ssize(shape));
  if (failed(axis))
    return failure();
  auto start = int64_t(getStart());
  auto stop = int64_t(getStop());
  auto step = int64_t(getStep());
  if (start < 0 || start > stop || stop > shape[*axis])
    return emitOpError() << "expects 0 <= start <= stop <= " << shape[*axis] << ", but got "
                         << start << " to " << stop;
  if (step < 1)
    return emitOpError() << "expects a positive step, but got " << step;
  shape[*axis] = llvm::divideCeilSigned(stop - start, step);
  return shape;
}

FailureOr<Shape> TakeOp::inferShape() {
  Shape shape(getShape(getInput()));
  FailureOr<int64_t> axis = verifyAxis(*this, int64_t(getAxis()), std::ssize(shape));
  if (failed(axis))
    return failure();
  int64_t lowest = getFill() ? -1 : 0;
  for (int64_t index : getIndices())
    if (index < lowest || index >= shape[*axis])
      return emitOpError() << "expects 0 <= index < " << shape[*axis]
                           << ", or -1 with the clause 'fill', but got " << index;
  shape[*axis] = std::ssize(getIndices());
  return shape;
}

FailureOr<Shape> ConcatOp::inferShape() {
  Value first = getInputs().front();
  FailureOr<int64_t> axis = verifyAxis(*this, int64_t(getAxis()), getRank(first));
  if (failed(axis))
    return failure();
  Shape shape(getShape(first));
  for (Value input : getInputs().drop_front()) {
    ArrayRef<int64_t> other = getShape(input);
    if (other.size() != shape.size() ||
        other.take_front(*axis) != getShape(first).take_front(*axis) ||
        other.drop_front(*axis + 1) != getShape(first).drop_front(*axis + 1))
      return emitOpError() << "expects shapes that differ only on axis " << *axis << ", but got "
                           << first.getType() << " and " << input.getType();
    if (llvm::AddOverflow(shape[*axis], other[*axis], shape[*axis]))
      return emitOpError("has a result past the limit of 2^44 elements");
  }
  return shape;
}

FailureOr<Shape> ReduceOp::inferShape() {
  FailureOr<Shape> axes = verifyDistinctAxes(*this, getAxes(), getRank(getInput()));
  if (failed(axes))
    return failure();
  if (isComplex(getInput()) && getKind() != Reduction::Sum && getKind() != Reduction::Mean)
    return emitOpError() << "takes only the sum or the mean of complex numbers"
                         << (getKind() == Reduction::Product
                                 ? "; multiply slices with sphere.mul"
                                 : ", which have no order; reduce their sphere.abs or sphere.real");
  Shape shape;
  for (auto [axis, extent] : llvm::enumerate(getShape(getInput()))) {
    if (!llvm::is_contained(*axes, int64_t(axis)))
      shape.push_back(extent);
    else if (extent == 0 && (getKind() == Reduction::Max || getKind() == Reduction::Min))
      return emitOpError() << "cannot take the " << stringifyReduction(getKind()) << " over axis "
                           << axis << ", which is empty";
  }
  return shape;
}

FailureOr<Shape> BroadcastOp::inferShape() {
  Shape shape(getShape(getResult()));
  FailureOr<Shape> axes = verifyDistinctAxes(*this, getAxes(), std::ssize(shape));
  if (failed(axes))
    return failure();
  Shape placed = llvm::map_to_vector(*axes, [&](int64_t axis) { return shape[axis]; });
  if (!getShape(getInput()).equals(placed))
    return emitOpError() << "expects an input of shape " << formatShape(placed)
                         << ", the listed axes of the result, but got " << getInput().getType();
  return shape;
}

FailureOr<Shape> ReshapeOp::inferShape() {
  if (failed(verifySize(getShape(getResult()), [&] { return emitError(); })))
    return failure();
  if (countElements(getInput()) != countElements(getResult()))
    return emitOpError() << "expects the result to have the " << countElements(getInput())
                         << " elements of the input, but it has " << countElements(getResult());
  return Shape(getShape(getResult()));
}

} // namespace sphere
