#include "dialect/interpreter/Evaluate.h"

using namespace mlir;

namespace sphere::interpreter {
namespace {

int64_t wrap(int64_t index, int64_t period) { return (index % period + period) % period; }

/// The source of coordinate `s`, which lies outside the axis if it is the constant.
int64_t findSource(PadMode mode, int64_t s, int64_t extent, int64_t low, int64_t high) {
  int64_t first = std::max<int64_t>(-low, 0);
  switch (mode) {
  case PadMode::Replicate:
    return std::clamp<int64_t>(s, 0, extent - 1);
  case PadMode::Reflect:
    return s >= extent ? 2 * (extent - 1) - s : std::abs(s);
  case PadMode::Circular:
    return first + wrap(s - first, extent - first - std::max<int64_t>(-high, 0));
  default:
    return s;
  }
}

/// Brings the last two coordinates back onto the globe, and returns the sign.
double crossPoles(PadOp op, ArrayRef<int64_t> shape, Shape &source) {
  int64_t &ring = source.end()[-2];
  int64_t rings = shape.end()[-2];
  bool crosses = ring < 0 || ring >= rings;
  source.back() = wrap(source.back() + (crosses ? shape.back() / 2 : 0), shape.back());
  if (!crosses)
    return 1;
  ArrayRef<bool> poles = *op.getPoleRows();
  ring = ring < 0 ? -ring - 1 + int64_t(poles[0]) : 2 * rings - 1 - ring - int64_t(poles[1]);
  ArrayRef<int64_t> vectors = op.getVectorChannels().value_or(ArrayRef<int64_t>());
  return !vectors.empty() && llvm::is_contained(vectors, source.end()[-3]) ? -1 : 1;
}

} // namespace

void evaluate(PadOp op, Operands operands, Tensor &result) {
  const Tensor &input = *operands[0];
  double constant = op.getValue() ? op.getValue()->convertToDouble() : 0;
  forEachIndex(result.shape, [&](const Shape &index) {
    Shape source;
    for (auto [axis, extent] : llvm::enumerate(input.shape)) {
      auto [low, high] = op.getAmountsOf(int64_t(axis));
      source.push_back(findSource(op.getMode(), index[axis] - low, extent, low, high));
    }
    double sign = op.getMode() == PadMode::Geodesic ? crossPoles(op, input.shape, source) : 1;
    bool isInside = llvm::all_of_zip(
        source, input.shape, [](int64_t i, int64_t extent) { return i >= 0 && i < extent; });
    at(result, index) = isInside ? sign * at(input, source) : constant;
  });
}

} // namespace sphere::interpreter
