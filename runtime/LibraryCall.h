// The steps of a CUDA plan that one of NVIDIA's libraries runs.

#pragma once

#include <compare>
#include <cstdint>
#include <variant>

namespace sphere::runtime {

/// What the factors of an f32 product may be rounded to. Sums are always f32.
enum class ProductPrecision : uint8_t { Full, Tf32, Bf16 };

/// Unscaled transforms of dense rows, from the step's first buffer to its second.
struct FftCall {
  auto operator<=>(const FftCall &) const = default;

  int64_t points;
  int64_t rows;
  bool isDouble;
  bool isReal;
  bool isInverse;
};

/// result[batch] = lhs[batch] rhs[batch]. The result is dense and row-major.
struct ProductCall {
  struct Operand {
    /// Whether the axis of stride 1 is the first, not the second.
    bool isTransposed;
    /// The stride of the other axis.
    int64_t lineStride;
    int64_t batchStride;
  };

  int64_t batches, rows, columns, depth;
  Operand lhs, rhs;
  bool isDouble;
  ProductPrecision precision = ProductPrecision::Full;
};

using LibraryCall = std::variant<std::monostate, FftCall, ProductCall>;

} // namespace sphere::runtime
