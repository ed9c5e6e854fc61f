// Packed symmetric matrices.

#pragma once

#include "dialect/ir/Dialect.h"

#include <cmath>

namespace sphere {

/// LAPACK and cuSOLVER count the workspace of an eigendecomposition, 2 d^2, in 32 bits.
inline constexpr int64_t kMaxFactorOrder = 32000;

inline int64_t countTriangle(int64_t order) { return order * (order + 1) / 2; }

/// Of the largest triangle with at most that many entries.
inline int64_t findTriangleOrder(int64_t entries) {
  return (int64_t(std::sqrt(double(8 * entries + 1))) - 1) / 2;
}

} // namespace sphere
