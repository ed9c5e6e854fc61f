// The shape rules and warnings of the harmonic transforms.

#include "dialect/model/Harmonics.h"
#include "dialect/model/Spectrum.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace sphere {
namespace {

constexpr int64_t kMaxDegrees = 2 * tables::kMaxRings;
constexpr int64_t kMaxIterations = 32;

int64_t getMaxBandwidth(Domain domain) {
  return domain == Domain::S2 ? tables::kMaxRings / 2 : 512;
}

LogicalResult verifyCount(Operation *op, StringRef what, int64_t count, int64_t most) {
  if (count >= 1 && count <= most)
    return success();
  return op->emitOpError() << "expects " << what << " from 1 to " << most << ", but got " << count;
}

LogicalResult verifyFunctions(Operation *op, std::optional<Functions> functions, int64_t degrees,
                              int64_t rings) {
  if (functions != Functions::Recurrence || degrees <= tables::kMostDegreesPerRing * rings)
    return success();
  return op->emitOpError() << "can use the recurrence for at most "
                           << tables::kMostDegreesPerRing * rings << " degrees on " << rings
                           << " rings, but got " << degrees << "; use 'functions table'";
}

template <typename Op> LogicalResult verifyHarmonics(Op op, int64_t degrees, int64_t orders) {
  ArrayRef<int64_t> shape = getShape(op.getInput());
  size_t inner = isComplex(op.getInput()) ? 2 : op.getGrid().getRank();
  if (op.getVector() && (shape.size() <= inner || shape.drop_back(inner).back() != 2))
    return op.emitOpError() << "expects an axis of 2 components before the last "
                            << (inner == 2 ? "two axes" : "axis")
                            << ", since it has 'vector', but got " << op.getInput().getType();
  return failure(failed(verifyTruncation(op, degrees, orders)) ||
                 failed(verifyFunctions(op, op.getFunctions(), degrees, op.getGrid().getNlat())));
}

/// Returns the bandwidth of a signal, and leaves its batch axes in `shape`.
FailureOr<int64_t> takeSignalAxes(Operation *op, Domain domain, bool isReal, Shape &shape) {
  shape = Shape(getShape(op->getOperand(0)));
  int64_t angles = getDimension(domain);
  if (std::ssize(shape) >= angles + int64_t(!isReal) && (isReal || shape.pop_back_val() == 2) &&
      llvm::all_equal(ArrayRef(shape).take_back(angles)) && shape.back() % 2 == 0) {
    int64_t bandwidth = shape.back() / 2;
    shape.pop_back_n(angles);
    if (failed(verifyCount(op, "a bandwidth", bandwidth, getMaxBandwidth(domain))))
      return failure();
    return bandwidth;
  }
  return op->emitOpError()
         << "expects a signal that ends in " << angles << " equal, even extents"
         << (isReal ? "" : " and then 2 for the real and imaginary part, since it lacks 'real'")
         << ", but got " << op->getOperand(0).getType();
}

/// Returns its bandwidth.
FailureOr<int64_t> verifySpectrum(Operation *op, Domain domain, Value spectrum) {
  ArrayRef<int64_t> shape = getShape(spectrum);
  if (shape.size() < 2 || shape.back() != 2)
    return op->emitOpError() << "expects a spectrum of shape [length, ..., 2], but got "
                             << spectrum.getType();
  int64_t bandwidth = findBandwidth(domain, shape[0]);
  if (getSpectrumLength(domain, bandwidth) != shape[0])
    return op->emitOpError() << "has a spectrum of the impossible length " << shape[0]
                             << ": bandwidth " << bandwidth << " has "
                             << getSpectrumLength(domain, bandwidth)
                             << " entries, and the next bandwidth has "
                             << getSpectrumLength(domain, bandwidth + 1);
  if (failed(verifyCount(op, "a bandwidth", bandwidth, getMaxBandwidth(domain))))
    return failure();
  return bandwidth;
}

FailureOr<Shape> getSpectrumShape(Operation *op, Domain domain, int64_t bandwidth,
                                  ArrayRef<int64_t> batch) {
  if (failed(verifyCount(op, "a bandwidth", bandwidth, getMaxBandwidth(domain))))
    return failure();
  Shape shape = {getSpectrumLength(domain, bandwidth)};
  llvm::append_range(shape, batch);
  shape.push_back(2);
  return shape;
}

template <typename Op> FailureOr<Shape> inferForward(Op op, Domain domain) {
  Shape batch;
  FailureOr<int64_t> grid = takeSignalAxes(op, domain, op.getReal(), batch);
  if (failed(grid))
    return failure();
  auto bandwidth = int64_t(op.getBandwidth().value_or(*grid));
  if (domain == Domain::S2 && bandwidth > *grid)
    return op.emitOpError() << "expects a bandwidth of at most " << *grid
                            << ", which is that of its grid, but got " << bandwidth;
  if (failed(verifyFunctions(op, op.getFunctions(), bandwidth, 2 * *grid)))
    return failure();
  return getSpectrumShape(op, domain, bandwidth, batch);
}

template <typename Op> FailureOr<Shape> inferInverse(Op op, Domain domain) {
  FailureOr<int64_t> bandwidth = verifySpectrum(op, domain, op.getInput());
  if (failed(bandwidth))
    return failure();
  auto grid = int64_t(op.getBandwidth().value_or(*bandwidth));
  if (failed(verifyCount(op, "a bandwidth", grid, getMaxBandwidth(domain))))
    return failure();
  if (domain == Domain::S2 && grid < *bandwidth)
    return op.emitOpError() << "expects a bandwidth of at least " << *bandwidth
                            << ", which is that of its spectrum, but got " << grid;
  Shape shape(getShape(op.getInput()).drop_front().drop_back());
  shape.append(getDimension(domain), 2 * grid);
  if (!op.getReal())
    shape.push_back(2);
  return shape;
}

template <typename Op> FailureOr<Shape> inferProduct(Op op, Domain domain) {
  ArrayRef<int64_t> lhs = getShape(op.getLhs());
  ArrayRef<int64_t> rhs = getShape(op.getRhs());
  if (lhs.size() != 4 || rhs.size() != 4 || lhs[0] != rhs[0] || lhs[2] != rhs[1] || rhs[3] != 2)
    return op.emitOpError()
           << "expects shapes [length, batch, inputs, 2] and [length, inputs, outputs, 2], but got "
           << op.getLhs().getType() << " and " << op.getRhs().getType();
  FailureOr<int64_t> bandwidth = verifySpectrum(op, domain, op.getLhs());
  if (failed(bandwidth))
    return failure();
  return getSpectrumShape(op, Domain::So3, *bandwidth, {lhs[1], rhs[2]});
}

std::optional<double> readAngle(Attribute angle) {
  auto real = dyn_cast<FloatAttr>(angle);
  if (real && real.getValue().isFinite())
    return real.getValueAsDouble();
  auto whole = dyn_cast<IntegerAttr>(angle);
  return whole && whole.getType().isSignlessInteger(64) ? std::optional(double(whole.getInt()))
                                                        : std::nullopt;
}

template <typename Op> FailureOr<Shape> inferPointTransform(Op op, Domain domain) {
  for (Attribute point : op.getPoints()) {
    auto angles = dyn_cast<ArrayAttr>(point);
    if (!angles || int64_t(angles.size()) != getDimension(domain) ||
        !llvm::all_of(angles, [](Attribute angle) { return readAngle(angle).has_value(); }))
      return op.emitOpError() << "expects each point to be " << getDimension(domain)
                              << " finite angles, but got " << point;
  }
  ArrayRef<int64_t> shape = getShape(op.getInput());
  if (shape.empty() || shape.back() != int64_t(op.getPoints().size()))
    return op.emitOpError() << "expects a last axis of " << op.getPoints().size()
                            << ", with one weight for each point, but got "
                            << op.getInput().getType();
  return getSpectrumShape(op, domain, int64_t(op.getBandwidth()), shape.drop_back());
}

void warnOfDegrees(Operation *op, GridAttr grid, int64_t degrees, bool isExact) {
  int64_t limit = tables::countResolvedDegrees(grid.getValue(), isExact);
  int64_t exactLimit = tables::countResolvedDegrees(grid.getValue(), /*isExact=*/true);
  if (degrees <= limit)
    return;
  InFlightDiagnostic warning = emitWarning(op->getLoc())
                               << "the analysis goes up to degree " << degrees - 1 << ", but "
                               << grid << " resolves only degrees up to " << limit - 1;
  if (isa<ShtOp, VorticityDivergenceOp>(op) && exactLimit > limit)
    warning << "; with 'exact', up to " << exactLimit - 1;
}

void warnOfOrders(Operation *op, GridAttr grid, ArrayRef<int64_t> coefficients) {
  if (int64_t highest = std::min(coefficients.end()[-2], coefficients.back()) - 1;
      highest >= grid.getValue().countOrders())
    emitWarning(op->getLoc()) << "the orders go up to " << highest << ", but " << grid
                              << " holds only those up to " << grid.getNlon() / 2
                              << "; the others are dropped";
}

} // namespace

LogicalResult verifyTruncation(Operation *op, int64_t degrees, int64_t orders) {
  return failure(failed(verifyCount(op, "a number of degrees", degrees, kMaxDegrees)) ||
                 failed(verifyCount(op, "a number of orders", orders, tables::kMaxLongitudes)));
}

LogicalResult verifyIterations(Operation *op, std::optional<uint64_t> iterations) {
  if (auto count = int64_t(iterations.value_or(0)); count < 0 || count > kMaxIterations)
    return op->emitOpError() << "expects 0 to " << kMaxIterations << " iterations, but got "
                             << count;
  return success();
}

FailureOr<Shape> AsRealOp::inferShape() { return getStoredShape(getInput()); }

bool AsComplexOp::isResultComplex() { return true; }

FailureOr<Shape> AsComplexOp::inferShape() {
  ArrayRef<int64_t> shape = getShape(getInput());
  if (shape.empty() || shape.back() != 2)
    return emitOpError() << "expects a last axis of 2, for the real and imaginary part, but got "
                         << getInput().getType();
  return Shape(shape.drop_back());
}

bool RfftOp::isResultComplex() { return true; }

FailureOr<Shape> RfftOp::inferShape() {
  Shape shape(getShape(getInput()));
  if (shape.empty())
    return emitOpError("expects a tensor with at least one axis");
  if (failed(verifyCount(*this, "a number of points", shape.back(), tables::kMaxLongitudes)))
    return failure();
  shape.back() = shape.back() / 2 + 1;
  return shape;
}

FailureOr<Shape> IrfftOp::inferShape() {
  Shape shape(getShape(getInput()));
  auto points = int64_t(getPoints());
  if (failed(verifyCount(*this, "a number of points", points, tables::kMaxLongitudes)))
    return failure();
  if (shape.empty() || shape.back() != points / 2 + 1)
    return emitOpError() << "expects a last axis of " << points / 2 + 1 << " orders for " << points
                         << " points, but got " << getInput().getType();
  shape.back() = points;
  return shape;
}

bool ShtOp::isResultComplex() { return true; }

FailureOr<Shape> ShtOp::inferShape() {
  if (failed(verifyOnGrid(*this, getInput(), getGrid())))
    return failure();
  FailureOr<tables::Truncation> kept = inferTruncation(*this);
  if (failed(kept) || failed(verifyIterations(*this, getIterations())) ||
      failed(verifyHarmonics(*this, kept->degrees, kept->orders)))
    return failure();
  Shape shape(getLeadingShape(getInput(), getGrid()));
  shape.append({kept->degrees, kept->orders});
  return shape;
}

FailureOr<Shape> IshtOp::inferShape() {
  ArrayRef<int64_t> input = getShape(getInput());
  if (input.size() < 2)
    return emitOpError() << "expects coefficients of shape [..., degrees, orders], but got "
                         << getInput().getType();
  if (failed(verifyHarmonics(*this, input.end()[-2], input.back())))
    return failure();
  return getGrid().getFieldShape(input.drop_back(2));
}

FailureOr<Shape> SpectralConvOp::inferShape() {
  if (failed(verifyOnGrid(*this, getInput(), getFrom())))
    return failure();
  Shape shape(getLeadingShape(getInput(), getFrom()));
  ArrayRef<int64_t> weight = getShape(getWeight());
  if (shape.empty() || weight.size() != 4 || weight[0] < 1 || weight[0] * weight[1] != shape.back())
    return emitOpError() << "expects an input [..., channels, "
                         << (getFrom().isRectangular() ? "rings, longitudes" : "points")
                         << "] and a weight [groups, channels / groups, "
                         << "outputs / groups, degrees], but got " << getInput().getType()
                         << " and " << getWeight().getType();
  if (failed(verifyCount(*this, "a number of degrees", weight[3], kMaxDegrees)))
    return failure();
  if (Shape bias = {1, shape.back(), weight[3], weight[3]};
      getBias() && !getShape(getBias()).equals(bias))
    return emitOpError() << "expects a bias of shape " << formatShape(bias) << ", but got "
                         << getBias().getType();
  shape.back() = weight[0] * weight[2];
  return getTo().getFieldShape(shape);
}

FailureOr<Shape> S2FftOp::inferShape() { return inferForward(*this, Domain::S2); }
FailureOr<Shape> So3FftOp::inferShape() { return inferForward(*this, Domain::So3); }
FailureOr<Shape> S2IfftOp::inferShape() { return inferInverse(*this, Domain::S2); }
FailureOr<Shape> So3IfftOp::inferShape() { return inferInverse(*this, Domain::So3); }
FailureOr<Shape> S2MmOp::inferShape() { return inferProduct(*this, Domain::S2); }
FailureOr<Shape> So3MmOp::inferShape() { return inferProduct(*this, Domain::So3); }
FailureOr<Shape> S2RftOp::inferShape() { return inferPointTransform(*this, Domain::S2); }
FailureOr<Shape> So3RftOp::inferShape() { return inferPointTransform(*this, Domain::So3); }

FailureOr<Shape> So3RotationOp::inferShape() {
  if (getAngles().size() != 3 ||
      !llvm::all_of(getAngles(), [](double angle) { return std::isfinite(angle); }))
    return emitOpError("expects the three finite angles [alpha, beta, gamma]");
  if (Shape batch; failed(takeSignalAxes(*this, Domain::So3, /*isReal=*/true, batch)))
    return failure();
  return Shape(getShape(getInput()));
}

FailureOr<Shape> So3IntegrateOp::inferShape() {
  Shape batch;
  if (failed(takeSignalAxes(*this, Domain::So3, /*isReal=*/true, batch)))
    return failure();
  return batch;
}

std::vector<double> listAngles(ArrayAttr points) {
  std::vector<double> angles(3 * points.size());
  for (auto [i, point] : llvm::enumerate(points.getAsRange<ArrayAttr>()))
    for (auto [k, angle] : llvm::enumerate(point))
      angles[3 * i + k] = *readAngle(angle);
  return angles;
}

void reportHarmonicWarnings(Operation *op) {
  llvm::TypeSwitch<Operation *>(op)
      .Case<ShtOp, VorticityDivergenceOp>([](auto sht) {
        warnOfDegrees(sht, sht.getGrid(), getShape(sht).end()[-2], sht.getExact());
        warnOfOrders(sht, sht.getGrid(), getShape(sht));
      })
      .Case<IshtOp, WindsOp, HorizontalGradientOp>(
          [](auto isht) { warnOfOrders(isht, isht.getGrid(), getShape(isht.getInput())); })
      .Case([](SpectralConvOp conv) {
        int64_t degrees = getShape(conv.getWeight()).back();
        warnOfDegrees(conv, conv.getFrom(), degrees, /*isExact=*/false);
        auto countOrders = [](GridAttr grid) { return grid.getValue().countOrders(); };
        warnOfOrders(conv, std::ranges::min(conv.getTo(), conv.getFrom(), {}, countOrders),
                     {degrees, degrees});
      })
      .Case([](So3RftOp rft) {
        auto count = llvm::count_if(rft.getPoints().getAsRange<ArrayAttr>(),
                                    [](ArrayAttr point) { return readAngle(point[0]) == 0.0; });
        if (count > 1)
          emitWarning(rft.getLoc())
              << count << " points have beta = 0, where alpha and gamma turn about the same axis";
      })
      .Case([](So3FftOp fft) {
        int64_t grid = getShape(fft.getInput()).end()[-2] / 2;
        if (auto bandwidth = int64_t(fft.getBandwidth().value_or(grid)); bandwidth > grid)
          emitWarning(fft.getLoc())
              << "the analysis goes up to degree " << bandwidth - 1 << ", but a grid of bandwidth "
              << grid << " resolves only degrees up to " << grid - 1;
      });
}

} // namespace sphere
