#include "passes/gradients/Taps.h"

#include "passes/PrimitiveBuilder.h"

using namespace mlir;

namespace sphere {
namespace {

TapOp insertTap(Value value) {
  PrimitiveBuilder builder(value.getLoc(), value.getContext());
  builder.setInsertionPointAfterValue(value);
  Value real = viewAsReal(builder, value);
  auto tap = TapOp::create(builder, real);
  if (real == value)
    value.replaceAllUsesExcept(tap, tap);
  else
    value.replaceAllUsesExcept(builder.asComplex(tap), real.getDefiningOp());
  return tap;
}

} // namespace

Value viewAsReal(ImplicitLocOpBuilder &builder, Value tensor) {
  if (!tensor || !isComplex(tensor))
    return tensor;
  return AsRealOp::create(
      builder, RankedTensorType::get(getStoredShape(tensor), getRealType(tensor)), tensor);
}

void insertTaps(func::FuncOp function) {
  auto ops = llvm::to_vector(function.getOps<GradientOp>());
  DenseMap<Value, TapOp> taps;
  for (GradientOp op : ops) {
    if (op.getInput().getDefiningOp<TapOp>() || taps.contains(op.getInput()))
      continue;
    TapOp tap = insertTap(op.getInput());
    taps[op.getInput()] = tap;
  }
  for (GradientOp op : ops) {
    PrimitiveBuilder builder(op);
    Value output = viewAsReal(builder, op.getOutput());
    Value seed = viewAsReal(builder, op.getSeed());
    Value input = isComplex(op) ? taps.at(op.getInput())->getResult(0) : Value(op.getInput());
    Value gradient = GradientOp::create(builder, output, input, seed);
    op.replaceAllUsesWith(isComplex(op) ? builder.asComplex(gradient) : gradient);
    op.erase();
  }
}

} // namespace sphere
