// The shape rule of `pad`. Every check is on global sizes, so all ranks refuse alike.

#include "dialect/ir/Dialect.h"

using namespace mlir;

namespace sphere {
namespace {

constexpr int64_t kMaxGeodesicColumns = int64_t(1) << 20;

LogicalResult verifyAxis(PadOp op, int64_t axis) {
  int64_t extent = getShape(op.getInput())[axis];
  auto [low, high] = op.getAmountsOf(axis);
  auto fail = [&] {
    return op.emitOpError() << "cannot pad the " << extent << " entries of axis " << axis << " by "
                            << low << " and " << high << " in mode "
                            << stringifyPadMode(op.getMode()) << ": ";
  };
  if (std::min(low, high) < -kMaxElements || std::max(low, high) > kMaxElements)
    return fail() << "an amount is past the limit of 2^44";
  int64_t kept = extent + std::min<int64_t>(low, 0) + std::min<int64_t>(high, 0);
  if (op.getMode() == PadMode::Constant || op.getMode() == PadMode::Circular) {
    if (kept < 0)
      return fail() << "the crop is longer than the axis";
    if (op.getMode() == PadMode::Circular && std::max(low, high) > kept)
      return fail() << "an amount exceeds the " << kept << " entries that there are to wrap around";
    return success();
  }
  if (extent == 0 || extent + low + high < 1)
    return fail() << "the axis must not be or become empty";
  if (op.getMode() == PadMode::Reflect && std::max(low, high) >= extent)
    return fail() << "there are only " << extent - 1 << " entries to reflect";
  return success();
}

LogicalResult verifyVectorChannels(PadOp op) {
  ArrayRef<int64_t> channels = op.getVectorChannels().value_or(ArrayRef<int64_t>());
  if (!channels.empty() && getRank(op.getInput()) < 3)
    return op.emitOpError("expects an input of shape [..., channels, rings, longitudes], since it "
                          "has vector_channels");
  DenseSet<int64_t> seen;
  for (int64_t channel : channels) {
    int64_t count = getShape(op.getInput()).end()[-3];
    if (channel < 0 || channel >= count)
      return op.emitOpError() << "has the vector channel " << channel << ", but the input has "
                              << count << " channels";
    if (!seen.insert(channel).second)
      return op.emitOpError() << "lists vector channel " << channel << " twice";
  }
  return success();
}

LogicalResult verifyGeodesic(PadOp op) {
  if (op.getAmounts().size() != 4)
    return op.emitOpError("expects the amounts [west, east, north, south] in mode geodesic");
  ArrayRef<bool> poles = op.getPoleRows().value_or(ArrayRef<bool>());
  if (poles.size() != 2)
    return op.emitOpError("needs 'pole_rows [north, south]' in mode geodesic: whether each end of "
                          "the grid has a row on the pole");
  ArrayRef<int64_t> amounts = op.getAmounts();
  int64_t rings = getShape(op.getInput()).end()[-2];
  int64_t longitudes = getShape(op.getInput()).back();
  if (std::max(amounts[0], amounts[1]) > kMaxGeodesicColumns)
    return op.emitOpError("cannot add more than 2^20 longitudes on a side");
  for (auto [rows, hasPole] : llvm::zip(amounts.take_back(2), poles)) {
    if (rows > rings - int64_t(hasPole))
      return op.emitOpError() << "cannot add " << rows << " rows beyond a pole: the grid has only "
                              << rings - int64_t(hasPole) << " rows to mirror";
    if (rows > 0 && longitudes % 2 != 0)
      return op.emitOpError()
             << "cannot cross a pole with " << longitudes
             << " longitudes: half a turn falls between two columns unless their number is even";
  }
  return verifyVectorChannels(op);
}

} // namespace

std::pair<int64_t, int64_t> PadOp::getAmountsOf(int64_t axis) {
  size_t first = 2 * (getRank(getInput()) - 1 - axis);
  if (first >= getAmounts().size())
    return {0, 0};
  return {getAmounts()[first], getAmounts()[first + 1]};
}

FailureOr<Shape> PadOp::inferShape() {
  Shape shape(getShape(getInput()));
  size_t count = getAmounts().size();
  if (count % 2 != 0 || count > 2 * shape.size())
    return emitOpError() << "expects a pair of amounts for each of up to " << shape.size()
                         << " axes, but got " << count << " numbers";
  if (getMode() != PadMode::Constant && getValue() && !getValue()->isZero())
    return emitOpError("takes a value only in mode constant");
  if (getMode() != PadMode::Geodesic && (getPoleRows() || getVectorChannels()))
    return emitOpError("takes pole_rows and vector_channels only in mode geodesic");
  if (getMode() == PadMode::Geodesic && failed(verifyGeodesic(*this)))
    return failure();
  for (int64_t axis : countUp(std::ssize(shape) - int64_t(count / 2), std::ssize(shape))) {
    if (failed(verifyAxis(*this, axis)))
      return failure();
    auto [low, high] = getAmountsOf(axis);
    shape[axis] += low + high;
  }
  return shape;
}

} // namespace sphere
