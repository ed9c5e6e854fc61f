// The shape rules of the coordinates and of the derivatives on the sphere.

#include "dialect/model/Harmonics.h"

using namespace mlir;

namespace sphere {
namespace {

/// Within these limits, the factors of a Laplacian and of its inverse are normal numbers of f32.
constexpr double kSmallestRadius = 1e-12;
constexpr double kLargestRadius = 1e12;

template <typename Op> LogicalResult verifyRadius(Op op) {
  if (double radius = getRadius(op); radius >= kSmallestRadius && radius <= kLargestRadius)
    return success();
  return op.emitOpError() << "expects a radius from 1e-12 to 1e12, but got " << getRadius(op);
}

template <typename Op> LogicalResult verifyCoefficients(Op op) {
  ArrayRef<int64_t> shape = getShape(op.getInput());
  if (shape.size() < 2)
    return op.emitOpError() << "expects coefficients of shape [..., degrees, orders], but got "
                            << op.getInput().getType();
  return failure(failed(verifyTruncation(op, shape.end()[-2], shape.back())) ||
                 failed(verifyRadius(op)));
}

LogicalResult verifyPair(Operation *op, size_t innerRank, StringRef parts) {
  if (ArrayRef<int64_t> shape = getShape(op->getOperand(0));
      shape.size() > innerRank && shape.drop_back(innerRank).back() == 2)
    return success();
  return op->emitOpError() << "expects an axis of 2 before the last "
                           << (innerRank == 2 ? "two axes" : "axis") << ", for " << parts
                           << ", but got " << op->getOperand(0).getType();
}

} // namespace

FailureOr<Shape> LatitudesOp::inferShape() { return Shape{getGrid().getFieldShape().front()}; }
FailureOr<Shape> LongitudesOp::inferShape() { return Shape{getGrid().getFieldShape().back()}; }
FailureOr<Shape> WeightsOp::inferShape() { return Shape{getGrid().getFieldShape().front()}; }

FailureOr<Shape> DegreesOp::inferShape() {
  FailureOr<tables::Truncation> truncation = inferTruncation(*this);
  return failed(truncation) ? FailureOr<Shape>() : Shape{truncation->degrees};
}

FailureOr<Shape> OrdersOp::inferShape() {
  FailureOr<tables::Truncation> truncation = inferTruncation(*this);
  return failed(truncation) ? FailureOr<Shape>() : Shape{truncation->orders};
}

std::vector<double> LatitudesOp::listValues() {
  return tables::listLatitudes(getGrid().getValue());
}
std::vector<double> LongitudesOp::listValues() {
  return tables::listLongitudes(getGrid().getValue());
}
std::vector<double> WeightsOp::listValues() { return tables::listWeights(getGrid().getValue()); }
std::vector<double> DegreesOp::listValues() {
  return tables::listWavenumbers(countElements(*this));
}
std::vector<double> OrdersOp::listValues() { return tables::listWavenumbers(countElements(*this)); }

bool LaplacianOp::isResultComplex() { return true; }

FailureOr<Shape> LaplacianOp::inferShape() {
  if (failed(verifyCoefficients(*this)))
    return failure();
  return Shape(getShape(getInput()));
}

FailureOr<Shape> HorizontalGradientOp::inferShape() {
  if (failed(verifyCoefficients(*this)))
    return failure();
  Shape leading(getShape(getInput()).drop_back(2));
  leading.push_back(2);
  return getGrid().getFieldShape(leading);
}

FailureOr<Shape> WindsOp::inferShape() {
  if (failed(verifyPair(*this, 2, "the vorticity and the divergence")) ||
      failed(verifyCoefficients(*this)))
    return failure();
  return getGrid().getFieldShape(getShape(getInput()).drop_back(2));
}

bool VorticityDivergenceOp::isResultComplex() { return true; }

FailureOr<Shape> VorticityDivergenceOp::inferShape() {
  if (failed(verifyOnGrid(*this, getInput(), getGrid())) ||
      failed(verifyPair(*this, getGrid().getRank(), "the eastward and the northward component")) ||
      failed(verifyRadius(*this)) || failed(verifyIterations(*this, getIterations())))
    return failure();
  FailureOr<tables::Truncation> truncation = inferTruncation(*this);
  if (failed(truncation))
    return failure();
  Shape shape(getLeadingShape(getInput(), getGrid()));
  shape.append({truncation->degrees, truncation->orders});
  return shape;
}

} // namespace sphere
