#include "passes/cublas/Matrices.h"

#include "passes/decompose/SpectralBuilder.h"
#include "passes/fusion/Rounding.h"

#include <numeric>

using namespace mlir;

namespace sphere::cublas {

Value findNarrowSource(Value value) {
  Operation *op = getStorage(value).getDefiningOp();
  return getTraits(op).widens ? op->getOperand(0) : Value();
}

Factors::Factors(Operation *product, TargetAttr target)
    : type(getElementType(product->getResult(0))),
      precision(findPermittedRounding(product, target)) {
  auto holdsF16 = [](Value operand) {
    Value source = findNarrowSource(operand);
    return source && getElementType(source).isF16();
  };
  if (type.isF64() || precision < Rounding::Tf32 || !Roofline(target).hasTensorCores())
    precision = Rounding::Full;
  else if (llvm::all_of(product->getOperands(), holdsF16))
    type = Float16Type::get(type.getContext());
  else if (precision == Rounding::Bf16)
    type = BFloat16Type::get(type.getContext());
}

/// Only tensor cores need aligned rows.
int64_t Factors::getUnit(Type element) const {
  return precision == Rounding::Full ? 1 : 16 / getElementBytes(element);
}

Shape Arrangement::getExtents(ArrayRef<int64_t> labels) const {
  return llvm::map_to_vector(labels, [&](int64_t label) { return extents[label]; });
}

Shape Arrangement::listResultLabels() const {
  return llvm::to_vector(llvm::concat<const int64_t>(batch, rows, columns));
}

void Arrangement::pad(ArrayRef<int64_t> labels, int64_t unit) {
  auto lengthen = [&](int64_t label) {
    return roundUp(extents[label], unit / std::gcd(unit, count(labels) / extents[label]));
  };
  int64_t best = std::ranges::min(
      labels, {}, [&](int64_t label) { return double(lengthen(label)) / double(extents[label]); });
  extents[best] = lengthen(best);
}

Matrices Matrices::from(int64_t batch, int64_t row, int64_t column) const {
  Matrices moved = *this;
  moved.strides[0] += batch * strides[1] + row * strides[2] + column * strides[3];
  return moved;
}

Operand::Operand(Labelled labelled, const Arrangement &arrangement, bool isRhs, Type factor)
    : source(std::move(labelled)), arrangement(arrangement), isRhs(isRhs), factor(factor),
      order(source.labels) {
  if (findStrides())
    return;
  ArrayRef<int64_t> outer = isRhs ? arrangement.columns : arrangement.rows;
  ArrayRef<int64_t> inner = arrangement.depth;
  if (!arrangement.isAlongDepth[isRhs])
    std::swap(outer, inner);
  // An operand that lacks only a part of the batch is repeated along that part.
  bool hasBatch = llvm::any_of(arrangement.batch, [&](int64_t label) {
    return llvm::is_contained(source.labels, label) && arrangement.extents[label] > 1;
  });
  order = llvm::filter_to_vector(arrangement.batch, [&](int64_t label) {
    return hasBatch || llvm::is_contained(source.labels, label);
  });
  llvm::append_range(order, llvm::concat<const int64_t>(outer, inner));
}

std::optional<std::array<int64_t, 4>> Operand::findStrides() const {
  // It is 0 if the operand has none of the labels, and -1 if they do not make one axis.
  auto findStride = [&](ArrayRef<int64_t> labels) -> int64_t {
    std::optional<int64_t> stride;
    int64_t inside = 1;
    for (int64_t label : llvm::reverse(labels)) {
      if (arrangement.extents[label] == 1)
        continue;
      const int64_t *place = llvm::find(order, label);
      int64_t own = place == order.end() ? 0 : arrangement.count({place + 1, order.end()});
      stride = stride.value_or(own);
      if (own != *stride * inside)
        return -1;
      inside *= arrangement.extents[label];
    }
    return stride.value_or(0);
  };
  int64_t batch = findStride(arrangement.batch);
  int64_t across = findStride(isRhs ? arrangement.columns : arrangement.rows);
  int64_t depth = findStride(arrangement.depth);
  if (std::min({batch, across, depth}) < 0 || std::max(across, depth) > INT32_MAX ||
      (arrangement.isAlongDepth[isRhs] ? depth : across) != 1)
    return std::nullopt;
  return {{0, batch, isRhs ? depth : across, isRhs ? across : depth}};
}

bool Operand::isInPlace() const {
  Value narrow = findNarrowSource(source.value);
  return !isReordered() && getShape(source.value).equals(arrangement.getExtents(order)) &&
         getElementType(narrow ? narrow : source.value) == factor;
}

int64_t Operand::countBytes() const { return arrangement.count(order) * getElementBytes(factor); }

Matrices Operand::build(PrimitiveBuilder &builder) const {
  Value tensor = source.value;
  if (Value narrow = findNarrowSource(tensor); narrow && getElementType(narrow) == factor)
    tensor = builder.reshape(narrow, getShape(tensor));
  Labelled padded{padTo(builder, {tensor, source.labels}, arrangement.extents), source.labels};
  bool isReady = !isReordered() && getElementType(tensor) == factor;
  return {isReady ? padded.value : arrangement.layOut(builder, padded, order, factor),
          *findStrides()};
}

Value Arrangement::layOut(PrimitiveBuilder &builder, const Labelled &padded,
                          ArrayRef<int64_t> order, Type element) const {
  Shape axes = llvm::map_to_vector(padded.labels, [&](int64_t label) -> int64_t {
    return llvm::find(order, label) - order.begin();
  });
  return builder.map(getExtents(order), {{padded.value, axes}},
                     [&](ValueRange x) { return builder.convertScalar(x[0], element); });
}

Value padTo(PrimitiveBuilder &builder, const Labelled &input, ArrayRef<int64_t> extents) {
  Value padded = input.value;
  for (auto [axis, label] : llvm::enumerate(input.labels))
    padded = SpectralBuilder(builder).window(padded, int64_t(axis) - getRank(padded),
                                             {0, extents[label]});
  return padded;
}

Value multiply(PrimitiveBuilder &builder, const Matrices &lhs, const Matrices &rhs,
               ProductSize size, int64_t width, Type element) {
  return GemmOp::create(builder, RankedTensorType::get({size.batches, size.rows, width}, element),
                        lhs.tensor, rhs.tensor, lhs.strides, rhs.strides, size.depth,
                        size.columns < width ? builder.getI64IntegerAttr(size.columns) : nullptr,
                        builder.precision);
}

Value assemble(PrimitiveBuilder &builder, ArrayRef<Value> pieces, int64_t axis) {
  if (pieces.size() == 1)
    return pieces.front();
  Shape shape(getShape(pieces.front()));
  for (Value piece : pieces.drop_front())
    shape[axis] += getShape(piece)[axis];
  return AssembleOp::create(builder, RankedTensorType::get(shape, getElementType(pieces.front())),
                            pieces, axis);
}

Value restore(PrimitiveBuilder &builder, Labelled padded, ArrayRef<int64_t> shape) {
  for (auto [axis, label] : llvm::enumerate(padded.labels))
    if (label < std::ssize(shape))
      padded.value = SpectralBuilder(builder).window(
          padded.value, int64_t(axis) - getRank(padded.value), {0, shape[label]});
  // The parts are added up in their own layout, so that a transposition is a step of its own.
  Shape summed;
  Shape kept;
  for (auto [axis, label] : llvm::enumerate(padded.labels))
    label < std::ssize(shape) ? kept.push_back(label) : summed.push_back(int64_t(axis));
  Shape extents = llvm::map_to_vector(kept, [&](int64_t label) { return shape[label]; });
  Value total = product(extents) == countElements(padded.value)
                    ? builder.reshape(padded.value, extents)
                    : builder.reduce(Reduction::Sum, padded.value, summed);
  if (llvm::is_sorted(llvm::filter_to_vector(kept, [&](int64_t i) { return shape[i] > 1; })))
    return builder.reshape(total, shape);
  return builder.map(shape, {{total, kept}}, [](ValueRange x) { return x[0]; });
}

} // namespace sphere::cublas
