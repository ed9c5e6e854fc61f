// The steps of a plan that a library or the runtime itself runs.

#pragma once

#include "runtime/ElementType.h"
#include <compare>
#include <cstdint>
#include <variant>

namespace sphere::runtime {

/// What the factors of an f32 product may be rounded to. Sums are always f32.
enum class ProductPrecision : uint8_t { Full, High, Tf32, Bf16 };

/// Unscaled transforms of dense rows, from the step's first buffer to its second.
struct FftCall {
  auto operator<=>(const FftCall &) const = default;

  int64_t points;
  int64_t rows;
  ElementType element;
  bool isReal;
  bool isInverse;
};

/// result[batch] = lhs[batch] rhs[batch], on matrices that lie in buffers of the step.
struct ProductCall {
  struct Matrices {
    /// Its place among the step's buffers.
    int64_t buffer;
    ElementType element;
    /// In elements, as the strides are.
    int64_t offset;
    /// Whether the axis of stride 1 is the first, not the second. A result's is the second.
    bool isTransposed;
    /// The stride of the other axis.
    int64_t lineStride;
    int64_t batchStride;
  };

  int64_t batches, rows, columns, depth;
  Matrices lhs, rhs, result;
  /// Whether factors in f32 may be rounded to tf32.
  bool rounds;
};

/// On symmetric matrices, each packed as its upper triangle row by row. On a GPU the step has a
/// kernel too.
struct TriangleCall {
  /// The inverses read a damping for each matrix from the step's second buffer.
  enum class Kind : uint8_t { Pack, Unpack, CholeskyInverse, EigenInverse };

  [[nodiscard]] bool inverts() const { return kind >= Kind::CholeskyInverse; }

  Kind kind;
  int64_t count, order;
  ElementType element;
};

using LibraryCall = std::variant<std::monostate, FftCall, ProductCall, TriangleCall>;

} // namespace sphere::runtime
