#include "dialect/interpreter/Evaluate.h"

#include <numbers>

using namespace mlir;

namespace sphere::interpreter {
namespace {

/// Visits each pair of a point and an order of one row, with their places in the two tensors.
void forEachWave(const Tensor &signal,
                 function_ref<void(int64_t point, int64_t pair, bool isReal, double angle)> visit) {
  int64_t points = signal.shape.back();
  int64_t orders = points / 2 + 1;
  forEachIndex({std::ssize(signal.values) / points, orders, points}, [&](const Shape &i) {
    visit(i[0] * points + i[2], 2 * (i[0] * orders + i[1]), 2 * i[1] % points == 0,
          2 * std::numbers::pi * double(i[1] * i[2] % points) / double(points));
  });
}

} // namespace

void evaluate(RfftOp, Operands operands, Tensor &result) {
  const Tensor &signal = *operands[0];
  forEachWave(signal, [&](int64_t point, int64_t pair, bool isReal, double angle) {
    result.values[pair] += signal.values[point] * std::cos(angle);
    if (!isReal)
      result.values[pair + 1] -= signal.values[point] * std::sin(angle);
  });
}

void evaluate(IrfftOp op, Operands operands, Tensor &result) {
  const auto &parts = operands[0]->values;
  forEachWave(result, [&](int64_t point, int64_t pair, bool isReal, double angle) {
    double even = parts[pair] * std::cos(angle);
    double wave = isReal ? even : 2 * (even - parts[pair + 1] * std::sin(angle));
    result.values[point] += wave / double(op.getPoints());
  });
}

} // namespace sphere::interpreter
