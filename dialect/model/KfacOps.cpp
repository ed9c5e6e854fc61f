// The shape rules of K-FAC's ops, and what those that are primitives tell the passes.

#include "dialect/model/Triangles.h"

using namespace mlir;

namespace sphere {
namespace {

FailureOr<Shape> inferFactorShape(Operation *op, int64_t channels, double featuresPerChannel,
                                  int64_t groups, bool hasBias) {
  if (countElements(op->getOperand(0)) == 0)
    return op->emitOpError() << "cannot take a mean over the empty " << op->getOperand(0).getType();
  if (groups < 1 || channels % groups != 0)
    return op->emitOpError() << "expects the number of groups to divide the " << channels
                             << " channels, but got " << groups;
  int64_t groupChannels = channels / groups;
  double order = double(groupChannels) * featuresPerChannel + double(hasBias);
  if (order > double(kMaxFactorOrder))
    return op->emitOpError() << "would have a factor of " << int64_t(order)
                             << " rows, but the limit is " << kMaxFactorOrder;
  return Shape{groups, countTriangle(int64_t(order))};
}

LogicalResult verifyWindows(KfacFactorOp op) {
  ArrayRef<int64_t> extents = getShape(op.getInput()).drop_front(op.getChannelAxis() + 1);
  Shape taps = op.getTaps();
  if (op.getKernel() && (taps.size() != extents.size() || taps.empty() || taps.size() > 3))
    return op.emitOpError() << "expects a kernel of one to three extents, one for each axis after "
                            << "the channels of " << op.getInput().getType();
  for (auto [name, steps] : {std::pair("kernel", taps), std::pair("stride", op.getStrides()),
                             std::pair("dilation", op.getDilations())})
    if (steps.size() != taps.size() || llvm::any_of(steps, [](int64_t step) { return step < 1; }))
      return op.emitOpError() << "expects the " << name
                              << " to have one positive number for each of the " << taps.size()
                              << " convolved axes, but got [" << ArrayRef(steps) << "]";
  for (auto [count, dilation, extent] : llvm::zip(taps, op.getDilations(), extents))
    if (count - 1 > (extent - 1) / dilation)
      return op.emitOpError() << "cannot fit a window of " << count << " weights with dilation "
                              << dilation << " into " << extent << " entries";
  Shape windows = op.getWindowCounts();
  llvm::append_range(windows, taps);
  windows.push_back(1); // For the groups.
  return verifySize(
      windows, [&] { return op.emitOpError("has too many windows, which count as one tensor: "); });
}

FailureOr<int64_t> verifyPacked(Operation *op, Value packed) {
  if (getRank(packed) == 2)
    if (int64_t order = findTriangleOrder(getShape(packed)[1]);
        countTriangle(order) == getShape(packed)[1] && order <= kMaxFactorOrder)
      return order;
  return op->emitOpError() << "expects packed matrices, [count, d (d + 1) / 2] with d at most "
                           << kMaxFactorOrder << ", but got " << packed.getType();
}

/// Only the first axis, which counts the matrices, can be cut.
IndexRule cutBetweenMatrices(Operation *op) {
  IndexRule rule;
  rule.factors.assign(getRank(op->getResult(0)), FactorKind::Whole);
  rule.factors.front() = FactorKind::Parallel;
  for (Value operand : op->getOperands()) {
    Shape &factors = rule.operands.emplace_back(1, 0);
    while (std::ssize(factors) < getRank(operand))
      factors.push_back(rule.addFactor(FactorKind::Whole));
  }
  return rule;
}

} // namespace

Shape KfacFactorOp::getWindowCounts() {
  Shape shape(getShape(getInput()));
  for (auto [i, taps, stride, dilation] :
       llvm::enumerate(getTaps(), getStrides(), getDilations())) {
    int64_t &extent = shape[getChannelAxis() + 1 + i];
    extent = (extent - 1 - dilation * (taps - 1)) / stride + 1;
  }
  return shape;
}

FailureOr<Shape> KfacFactorOp::inferShape() {
  int64_t rank = getRank(getInput());
  if (auto axis = int64_t(getAxis()); axis < -rank || axis >= rank)
    return emitOpError() << "axis " << axis << " is out of range for a tensor with " << rank
                         << " axes";
  if (getErrors() && (getBias() || getKernel() || getPositionWeights()))
    return emitOpError("cannot combine 'errors' with 'kernel', 'bias' or position weights, which "
                       "apply only to a layer's input");
  if (failed(verifyWindows(*this)))
    return failure();
  Shape positions = getWindowCounts();
  positions.erase(positions.begin() + getChannelAxis());
  if (getChannelAxis() > 0)
    positions.erase(positions.begin());
  if (Value weights = getPositionWeights();
      weights && ArrayRef(positions).take_front(getRank(weights)) != getShape(weights))
    return emitOpError() << "expects weights for the first axes of the positions, whose shape is "
                         << formatShape(positions) << ", but got " << weights.getType();
  return inferFactorShape(*this, getShape(getInput())[getChannelAxis()],
                          double(ShapedType::getNumElements(getTaps())), int64_t(getGroups()),
                          getBias());
}

FailureOr<Shape> KfacDiscoFactorOp::inferShape() {
  if (failed(verifyOnGrid(*this, getInput(), getFrom())) || !getFilter())
    return failure();
  if (getRank(getInput()) < 3 || getRank(getInput()) > kMaxRank - 3)
    return emitOpError()
           << "expects an input of shape [..., channels, rings, longitudes] with at most "
           << kMaxRank - 3 << " axes, but got " << getInput().getType();
  if (Value weights = getPositionWeights();
      weights && !getShape(weights).equals({getTo().getNlat()}))
    return emitOpError() << "expects a weight for each of the " << getTo().getNlat()
                         << " rings of the output, but got " << weights.getType();
  return inferFactorShape(*this, getShape(getInput()).end()[-3],
                          double(getBasis().getFunctionCount()), int64_t(getGroups()), getBias());
}

FailureOr<Shape> KfacInverseOp::inferShape() {
  if (failed(verifyPacked(*this, getInput())))
    return failure();
  if (getShape(getDamping()) != getShape(getInput()).take_front())
    return emitOpError() << "expects a damping for each of the " << getShape(getInput()).front()
                         << " matrices, but got " << getDamping().getType();
  return Shape(getShape(getInput()));
}

IndexRule KfacInverseOp::getIndexRule() { return cutBetweenMatrices(*this); }

double KfacInverseOp::countOperations() {
  return (getEigen() ? 8 : 1) * double(getShape(getInput())[0]) *
         std::pow(double(findTriangleOrder(getShape(getInput())[1])), 3);
}

std::string KfacInverseOp::summarise() {
  return (getEigen() ? "inverse by eigenvalues, order " : "inverse by Cholesky, order ") +
         std::to_string(findTriangleOrder(getShape(getInput())[1]));
}

FailureOr<Shape> KfacUnpackOp::inferShape() {
  FailureOr<int64_t> order = verifyPacked(*this, getInput());
  if (failed(order))
    return failure();
  return Shape{getShape(getInput()).front(), *order, *order};
}

IndexRule KfacUnpackOp::getIndexRule() { return cutBetweenMatrices(*this); }
double KfacUnpackOp::countOperations() { return 0; }
std::string KfacUnpackOp::summarise() { return "unpack triangles"; }

LogicalResult PackOp::verify() {
  FailureOr<int64_t> order = verifyPacked(*this, getResult());
  if (succeeded(order) && !getShape(getInput()).equals({getShape(getResult())[0], *order, *order}))
    return emitOpError("expects the square matrices whose triangles its result holds");
  return order;
}

IndexRule PackOp::getIndexRule() { return cutBetweenMatrices(*this); }
double PackOp::countOperations() { return 0; }
std::string PackOp::summarise() { return "pack triangles"; }

} // namespace sphere
