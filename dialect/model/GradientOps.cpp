#include "dialect/ir/Dialect.h"

using namespace mlir;

namespace sphere {

FailureOr<Shape> GradientOp::inferShape() {
  if (getSeed() && getSeed().getType() != getOutput().getType())
    return emitOpError() << "expects a seed of type " << getOutput().getType() << ", but got "
                         << getSeed().getType();
  if (!getSeed() && (getRank(getOutput()) != 0 || isComplex(getOutput())))
    return emitOpError() << "expects to differentiate a real scalar unless it has a seed, but got "
                         << getOutput().getType();
  return Shape(getShape(getInput()));
}

FailureOr<Shape> KnownOp::inferShape() {
  if (getComputed().getType() != getGiven().getType())
    return emitOpError("expects two operands of one type");
  return Shape(getShape(getGiven()));
}

} // namespace sphere
