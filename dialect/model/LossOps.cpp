// The shape rules of the losses.

#include "dialect/ir/Dialect.h"

using namespace mlir;

namespace sphere {

static FailureOr<Shape> inferMean(Operation *op) {
  if (countElements(op->getOperand(0)) == 0)
    return op->emitOpError() << "cannot take a mean over the empty " << op->getOperand(0).getType();
  return Shape();
}

FailureOr<Shape> SquaredErrorOp::inferShape() {
  if (failed(verifyOnGrid(*this, getPrediction(), getGrid())))
    return failure();
  if (getTarget().getType() != getPrediction().getType())
    return emitOpError() << "expects a target of the prediction's shape "
                         << formatShape(getShape(getPrediction())) << ", but got "
                         << getTarget().getType();
  return inferMean(*this);
}

FailureOr<Shape> CrossEntropyOp::inferShape() {
  int64_t rank = getRank(getLogits());
  if (auto axis = int64_t(getAxis()); axis < -rank || axis >= rank)
    return emitOpError() << "axis " << axis << " is out of range for a tensor with " << rank
                         << " axes";
  Shape positions(getShape(getLogits()));
  positions.erase(positions.begin() + getClassAxis());
  if (getTarget().getType() != getLogits().getType() && !getShape(getTarget()).equals(positions))
    return emitOpError() << "expects class indices of shape " << formatShape(positions)
                         << " or probabilities of shape " << formatShape(getShape(getLogits()))
                         << ", but got " << getTarget().getType();
  auto element = cast<FloatType>(getElementType(getLogits()));
  if (hasIndices() && getClassCount() > (int64_t(1) << element.getFPMantissaWidth()))
    return emitOpError() << "cannot tell " << getClassCount() << " class indices apart in "
                         << (element.isF32() ? "f32; use f64" : "16 bits; use f32")
                         << ", or give probabilities";
  return inferMean(*this);
}

} // namespace sphere
