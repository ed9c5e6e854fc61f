// Processors have instructions for f16. A bf16 is the upper half of an f32, so integer ops convert
// it on any processor, and keep the denormals that x86's own instruction would flush.

#include "codegen/cpu/builder/NarrowTypes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

/// `element`, or a vector of it if `like` is a vector.
Type shapeLike(Value like, Type element) {
  auto vector = dyn_cast<VectorType>(like.getType());
  return vector ? vector.clone(element) : element;
}

template <typename Op> Value castTo(ImplicitLocOpBuilder &b, Value value, Type element) {
  return Op::create(b, shapeLike(value, element), value);
}

template <typename Op> Value applyTo(ImplicitLocOpBuilder &b, Value bits, int32_t constant) {
  TypedAttr operand = b.getI32IntegerAttr(constant);
  if (auto vector = dyn_cast<VectorType>(bits.getType()))
    operand = DenseElementsAttr::get(vector, constant);
  return Op::create(b, bits, arith::ConstantOp::create(b, operand));
}

} // namespace

Value unpackNarrow(ImplicitLocOpBuilder &b, Value bits, Type element) {
  if (element.isF16())
    return castTo<arith::ExtFOp>(b, castTo<arith::BitcastOp>(b, bits, element), b.getF32Type());
  Value word = applyTo<arith::ShLIOp>(b, castTo<arith::ExtUIOp>(b, bits, b.getI32Type()), 16);
  return castTo<arith::BitcastOp>(b, word, b.getF32Type());
}

Value packNarrow(ImplicitLocOpBuilder &b, Value number, Type element) {
  if (element.isF16())
    return castTo<arith::BitcastOp>(b, castTo<arith::TruncFOp>(b, number, element), b.getI16Type());
  Value word = castTo<arith::BitcastOp>(b, number, b.getI32Type());
  return castTo<arith::TruncIOp>(b, applyTo<arith::ShRUIOp>(b, word, 16), b.getI16Type());
}

Value roundToNarrow(ImplicitLocOpBuilder &b, Value number, Type element) {
  if (getElementTypeOrSelf(number).isF64())
    number = castTo<arith::TruncFOp>(b, number, b.getF32Type());
  if (element.isF16())
    return castTo<arith::ExtFOp>(b, castTo<arith::TruncFOp>(b, number, element), b.getF32Type());
  Value word = castTo<arith::BitcastOp>(b, number, b.getI32Type());
  // A tie carries into the upper half only if that is odd.
  Value isOdd = applyTo<arith::AndIOp>(b, applyTo<arith::ShRUIOp>(b, word, 16), 1);
  Value carried = arith::AddIOp::create(b, applyTo<arith::AddIOp>(b, word, 0x7fff), isOdd);
  // A NaN would carry into the sign, or lose all its bits and become infinite.
  Value isNan = arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, number, number);
  word = arith::SelectOp::create(b, isNan, applyTo<arith::OrIOp>(b, word, 1 << 22), carried);
  return castTo<arith::BitcastOp>(b, applyTo<arith::AndIOp>(b, word, -0x10000), b.getF32Type());
}

} // namespace sphere::cpu
