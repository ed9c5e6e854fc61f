#include "passes/decompose/ComplexBuilder.h"

#include "passes/gradients/Taps.h"

using namespace mlir;

namespace sphere {
namespace {

using Scalars = ArrayRef<Scalar>;

Scalar pickFirst(Scalars x) { return x[0]; }

/// Returns the shape of the operands that are no scalars.
ArrayRef<int64_t> findCommonShape(ArrayRef<Value> operands) {
  return getShape(std::ranges::max(operands, {}, [](Value x) { return getRank(x); }));
}

Shape prepend(int64_t first, ArrayRef<int64_t> rest) {
  Shape joined = {first};
  llvm::append_range(joined, rest);
  return joined;
}

} // namespace

Value ComplexBuilder::map(ArrayRef<int64_t> shape, ArrayRef<Labelled> operands, Formula formula) {
  if (llvm::is_contained(shape, 0))
    return builder.fill(shape, getElementType(operands.back().value), 0);
  return builder.map(shape, operands, [&](ValueRange elements) {
    return formula(llvm::map_to_vector(elements, [&](Value x) { return Scalar{&builder, x}; }))
        .value;
  });
}

Value ComplexBuilder::spread(Value real, ArrayRef<int64_t> shape) {
  return getShape(real) == shape ? real : map(shape, Labelled::inOrder(real), pickFirst);
}

Value ComplexBuilder::getStack(Value tensor) {
  if (!isComplex(tensor))
    return getStack(fromPair(getPair(tensor)));
  if (!stacks.contains(tensor)) {
    Labelled parts{viewAsReal(builder, tensor), countUp(1, getRank(tensor) + 1)};
    parts.labels.push_back(0);
    stacks[tensor] = map(prepend(2, getShape(tensor)), parts, pickFirst);
  }
  return stacks[tensor];
}

ComplexBuilder::Pair ComplexBuilder::getPair(Value tensor) {
  if (!isComplex(tensor))
    return {tensor, builder.fill(getShape(tensor), getElementType(tensor), 0)};
  if (!pairs.contains(tensor)) {
    auto takePart = [&, stack = getStack(tensor)](int64_t part) {
      auto type = RankedTensorType::get(prepend(1, getShape(tensor)), getRealType(tensor));
      return builder.reshape(SliceOp::create(builder, type, stack, 0, part, part + 1),
                             getShape(tensor));
    };
    pairs[tensor] = {takePart(0), takePart(1)};
  }
  return pairs[tensor];
}

Value ComplexBuilder::fromStack(Value stack) {
  Shape shape(getShape(stack).drop_front());
  int64_t rank = std::ssize(shape);
  shape.push_back(2);
  Value tensor =
      builder.asComplex(map(shape, Labelled{stack, prepend(rank, countUp(0, rank))}, pickFirst));
  stacks[tensor] = stack;
  return tensor;
}

Value ComplexBuilder::fromPair(Pair pair) {
  ArrayRef<int64_t> shape = findCommonShape({pair.real, pair.imaginary});
  pair = {spread(pair.real, shape), spread(pair.imaginary, shape)};
  SmallVector<Value> planes = {builder.reshape(pair.real, prepend(1, shape)),
                               builder.reshape(pair.imaginary, prepend(1, shape))};
  auto type = RankedTensorType::get(prepend(2, shape), getElementType(pair.real));
  Value tensor = fromStack(ConcatOp::create(builder, type, planes, 0));
  pairs[tensor] = pair;
  return tensor;
}

Value ComplexBuilder::makeNumber(ArrayRef<double> parts, Type real) {
  if (parts.size() == 1)
    return builder.fill({}, real, parts[0]);
  Value tensor = fromStack(builder.constant({2}, real, parts));
  pairs[tensor] = {builder.fill({}, real, parts[0]), builder.fill({}, real, parts[1])};
  return tensor;
}

/// Each form is repeated on its own, since a slice of the repeated stack would have to be stored.
Value ComplexBuilder::broadcast(Value tensor, ArrayRef<int64_t> shape, ArrayRef<int64_t> axes) {
  Shape labels = prepend(0, llvm::map_to_vector(axes, [](int64_t axis) { return axis + 1; }));
  Value repeated = fromStack(map(prepend(2, shape), Labelled{getStack(tensor), labels}, pickFirst));
  Pair pair = getPair(tensor);
  pairs[repeated] = {map(shape, Labelled{pair.real, Shape(axes)}, pickFirst),
                     map(shape, Labelled{pair.imaginary, Shape(axes)}, pickFirst)};
  return repeated;
}

Value ComplexBuilder::mapParts(ArrayRef<Value> operands, Formula formula) {
  ArrayRef<int64_t> shape = findCommonShape(operands);
  if (llvm::none_of(operands, isComplex))
    return map(shape, llvm::map_to_vector(operands, Labelled::inOrder), formula);
  auto labelled = llvm::map_to_vector(operands, [&](Value x) {
    return isComplex(x) ? Labelled::inOrder(getStack(x)) : Labelled{x, countUp(1, getRank(x) + 1)};
  });
  return fromStack(map(prepend(2, shape), labelled, formula));
}

Value ComplexBuilder::add(Value a, Value b, bool subtracts) {
  if (isComplex(a) == isComplex(b))
    return mapParts({a, b}, [&](Scalars x) { return subtracts ? x[0] - x[1] : x[0] + x[1]; });
  Pair left = getPair(a);
  Pair right = getPair(b);
  Value imaginary = isComplex(a) ? left.imaginary : right.imaginary;
  if (subtracts && isComplex(b))
    imaginary = mapParts(imaginary, [](Scalars x) { return -x[0]; });
  return fromPair({add(left.real, right.real, subtracts), imaginary});
}

Value ComplexBuilder::multiply(Value a, Value b) {
  if (!isComplex(a) || !isComplex(b))
    return mapParts({a, b}, [](Scalars x) { return x[0] * x[1]; });
  Pair left = getPair(a);
  Pair right = getPair(b);
  std::array parts = {left.real, left.imaginary, right.real, right.imaginary};
  return fromPair({mapParts(parts, [](Scalars x) { return x[0] * x[2] - x[1] * x[3]; }),
                   mapParts(parts, [](Scalars x) { return x[0] * x[3] + x[1] * x[2]; })});
}

Value ComplexBuilder::divide(Value a, Value b) {
  if (isComplex(b))
    return multiply(a, invert(b));
  return mapParts({a, b}, [](Scalars x) { return x[0] / x[1]; });
}

Value ComplexBuilder::conjugate(Value z) {
  if (!isComplex(z))
    return z;
  Labelled stack = Labelled::inOrder(getStack(z));
  Labelled signs{builder.constant({2}, getRealType(z), {1, -1}), {0}};
  return fromStack(
      map(getShape(stack.value), {stack, signs}, [](Scalars x) { return x[0] * x[1]; }));
}

Value ComplexBuilder::exponentiate(Value z) {
  Pair pair = getPair(z);
  Value size = mapParts(pair.real, [](Scalars x) { return x[0].apply<math::ExpOp>(); });
  if (!isComplex(z))
    return size;
  std::array operands = {size, pair.imaginary};
  // On the real axis, an exponential that overflows still has no imaginary part.
  auto getImaginary = [](Scalars x) {
    Scalar isSpoilt = x[1].compare(Scalar::Is::OEQ, 0) & x[0].apply<math::IsInfOp>();
    return isSpoilt.select(x[1], x[0] * x[1].apply<math::SinOp>());
  };
  return fromPair({mapParts(operands, [](Scalars x) { return x[0] * x[1].apply<math::CosOp>(); }),
                   mapParts(operands, getImaginary)});
}

/// The scale takes only three values, so it rounds nothing and has no derivative.
Value ComplexBuilder::findScale(Pair z) {
  double limit = getElementType(z.real).isF64() ? 0x1p400 : 0x1p50;
  return mapParts({z.real, z.imaginary}, [&](Scalars x) {
    Scalar size = x[0].apply<math::AbsFOp>() + x[1].apply<math::AbsFOp>();
    Scalar unlessLarge =
        size.compare(Scalar::Is::OLT, 1 / limit).select(size.like(limit * limit), size.like(1));
    return size.compare(Scalar::Is::OGT, limit).select(size.like(1 / limit / limit), unlessLarge);
  });
}

Value ComplexBuilder::invert(Value z) {
  Pair pair = getPair(z);
  std::array operands = {pair.real, pair.imaginary, findScale(pair)};
  auto divideBySquare = [](Scalar part, Scalars x) {
    Scalar real = x[0] * x[2];
    Scalar imaginary = x[1] * x[2];
    return part * x[2] / (real * real + imaginary * imaginary) * x[2];
  };
  return fromPair({mapParts(operands, [&](Scalars x) { return divideBySquare(x[0], x); }),
                   mapParts(operands, [&](Scalars x) { return divideBySquare(-x[1], x); })});
}

Value ComplexBuilder::getModulus(Value z) {
  if (!isComplex(z))
    return mapParts(z, [](Scalars x) { return x[0].apply<math::AbsFOp>(); });
  Pair pair = getPair(z);
  return mapParts({pair.real, pair.imaginary, findScale(pair)}, [](Scalars x) {
    Scalar real = x[0] * x[2];
    Scalar imaginary = x[1] * x[2];
    Scalar square = real * real + imaginary * imaginary;
    // The root has no finite slope at zero, where half of all harmonic coefficients lie.
    Scalar isOther = square.compare(Scalar::Is::UNE, 0);
    return (isOther.select(square, square.like(1)).apply<math::SqrtOp>() / x[2]).where(isOther);
  });
}

} // namespace sphere
