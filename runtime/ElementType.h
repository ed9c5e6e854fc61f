// Tensors, tables and library calls all say what they hold in the same way. Code that depends on
// the type asks a function of this file, so that a new type is added in one place.

#pragma once

#include "runtime/Float16.h"

#include <array>
#include <cstdint>
#include <string_view>

namespace sphere {

enum class ElementType : uint8_t { F32, F64, Bool, BF16, F16 };

/// As MLIR spells it.
inline std::string_view getName(ElementType type) {
  return std::array{"f32", "f64", "i1", "bf16", "f16"}[size_t(type)];
}

/// A truth value is stored as a byte.
inline int64_t getBytes(ElementType type) { return std::array{4, 8, 1, 2, 2}[size_t(type)]; }

/// Whether `type` is one of 16 bits, in which values are stored but nothing is computed.
inline bool isNarrow(ElementType type) { return getBytes(type) == 2; }

/// The type in which values of `type` are computed.
inline ElementType widen(ElementType type) { return isNarrow(type) ? ElementType::F32 : type; }

/// Calls `use` with a zero of the C++ type that holds `type`, which is f32 or f64.
template <typename Use> auto withFloatType(ElementType type, Use use) {
  return type == ElementType::F32 ? use(0.0F) : use(0.0);
}

/// As `withFloatType`, for the types of 16 bits too.
template <typename Use> auto withStoredType(ElementType type, Use use) {
  if (isNarrow(type))
    return type == ElementType::BF16 ? use(BFloat16()) : use(Float16());
  return withFloatType(type, use);
}

} // namespace sphere
