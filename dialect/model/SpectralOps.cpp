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

LogicalResult verifyPair(Operation *op, StringRef parts) {
  if (ArrayRef<int64_t> shape = getShape(op->getOperand(0));
      shape.size() >= 3 && shape.end()[-3] == 2)
    return success();
  return op->emitOpError() << "expects an axis of 2 before the last two axes, for " << parts
                           << ", but got " << op->getOperand(0).getType();
}

Shape getPairShape(ArrayRef<int64_t> batch, int64_t rows, int64_t columns) {
  Shape shape(batch);
  shape.append({2, rows, columns});
  return shape;
}

} // namespace

FailureOr<Shape> LatitudesOp::inferShape() { return Shape{getGrid().getNlat()}; }
FailureOr<Shape> LongitudesOp::inferShape() { return Shape{getGrid().getNlon()}; }
FailureOr<Shape> WeightsOp::inferShape() { return Shape{getGrid().getNlat()}; }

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
std::vector<double> WeightsOp::listValues() {
  return tables::getRings(getGrid().getValue())->weights;
}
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
  return getPairShape(getShape(getInput()).drop_back(2), getGrid().getNlat(), getGrid().getNlon());
}

FailureOr<Shape> WindsOp::inferShape() {
  if (failed(verifyPair(*this, "the vorticity and the divergence")) ||
      failed(verifyCoefficients(*this)))
    return failure();
  return getPairShape(getShape(getInput()).drop_back(3), getGrid().getNlat(), getGrid().getNlon());
}

bool VorticityDivergenceOp::isResultComplex() { return true; }

FailureOr<Shape> VorticityDivergenceOp::inferShape() {
  if (failed(verifyOnGrid(*this, getInput(), getGrid())) ||
      failed(verifyPair(*this, "the eastward and the northward component")) ||
      failed(verifyRadius(*this)))
    return failure();
  FailureOr<tables::Truncation> truncation = inferTruncation(*this);
  if (failed(truncation))
    return failure();
  return getPairShape(getShape(getInput()).drop_back(3), truncation->degrees, truncation->orders);
}

} // namespace sphere
