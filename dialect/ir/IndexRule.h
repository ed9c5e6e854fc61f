// An index rule tells a pass which axes of a primitive can be cut, without naming the op. Each axis
// of each operand and of the result belongs to one factor. A matrix product has three: rows and
// columns are parallel, and the inner axis is reduced.

#pragma once

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVector.h"

namespace sphere {

using Shape = llvm::SmallVector<int64_t>;

enum class FactorKind : uint8_t {
  /// A block of the result needs the same block of each operand that has the factor. An operand's
  /// axis may be a whole multiple of the result's; its block is then that many times as long.
  Parallel,
  /// Only operands have it, and partial results combine.
  Reduced,
  /// Each index of the result needs a short run of the operand.
  Window,
  /// It cannot be cut.
  Whole,
};

struct IndexRule {
  llvm::SmallVector<FactorKind> factors;
  /// The factor of each axis of each operand. Axis i of the result has factor i.
  llvm::SmallVector<Shape> operands;
  /// Of the factors after the result's, if no operand may have them.
  Shape reducedExtents;
  /// The operands of which each index along a window needs only the same index, and not a run.
  Shape inStep;

  [[nodiscard]] bool isInStep(size_t operand) const {
    return llvm::is_contained(inStep, int64_t(operand));
  }

  /// Returns the number of the new factor.
  int64_t addFactor(FactorKind kind) {
    factors.push_back(kind);
    return std::ssize(factors) - 1;
  }
};

inline llvm::ArrayRef<int64_t> getShape(mlir::Value tensor) {
  return llvm::cast<mlir::RankedTensorType>(tensor.getType()).getShape();
}

inline int64_t getRank(mlir::Value tensor) { return std::ssize(getShape(tensor)); }

inline int64_t countElements(mlir::Value tensor) {
  return mlir::ShapedType::getNumElements(getShape(tensor));
}

inline mlir::Type getElementType(mlir::Value tensor) {
  return llvm::cast<mlir::RankedTensorType>(tensor.getType()).getElementType();
}

/// The type of the parts, if the tensor is complex.
inline mlir::Type getRealType(mlir::Value tensor) {
  auto complex = llvm::dyn_cast<mlir::ComplexType>(getElementType(tensor));
  return complex ? complex.getElementType() : getElementType(tensor);
}

inline bool isComplex(mlir::Value tensor) { return getRealType(tensor) != getElementType(tensor); }

/// Whether `element` is bf16 or f16, in which values are stored but nothing is computed.
inline bool isNarrow(mlir::Type element) { return element.isBF16() || element.isF16(); }
inline bool isNarrow(mlir::Value tensor) { return isNarrow(getElementType(tensor)); }

/// The type in which values of `element` are computed.
inline mlir::Type widen(mlir::Type element) {
  return isNarrow(element) ? mlir::Float32Type::get(element.getContext()) : element;
}

/// With a last axis of 2 if the tensor is complex.
inline Shape getStoredShape(mlir::Value tensor) {
  Shape shape(getShape(tensor));
  shape.append(isComplex(tensor) ? 1 : 0, 2);
  return shape;
}

/// An i1 is stored as a byte.
inline int64_t getElementBytes(mlir::Type element) {
  return (element.getIntOrFloatBitWidth() + 7) / 8;
}

inline int64_t countBytes(mlir::Value tensor) {
  return countElements(tensor) * getElementBytes(getRealType(tensor)) * (isComplex(tensor) ? 2 : 1);
}

inline int64_t divideUp(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
inline int64_t roundUp(int64_t value, int64_t unit) { return divideUp(value, unit) * unit; }
inline int64_t product(llvm::ArrayRef<int64_t> extents) {
  return mlir::ShapedType::getNumElements(extents);
}

/// The size of the fewest equal parts of at most `most`, rounded up to `unit`.
inline int64_t splitEvenly(int64_t extent, int64_t most, int64_t unit = 1) {
  return std::min(extent,
                  roundUp(divideUp(extent, divideUp(extent, std::max<int64_t>(most, 1))), unit));
}

/// begin, begin + 1, ..., end - 1.
inline Shape countUp(int64_t begin, int64_t end) { return llvm::to_vector(llvm::seq(begin, end)); }

/// Counts a negative axis from the end. It reads an `I64Attr`, whose getter is unsigned.
inline int64_t resolveAxis(uint64_t axis, int64_t rank) {
  return int64_t(axis) < 0 ? int64_t(axis) + rank : int64_t(axis);
}

} // namespace sphere
