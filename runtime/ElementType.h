// Tensors, tables and library calls all say what they hold in the same way. Code that depends on
// the type asks a function of this file, so that a new type is added in one place.

#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace sphere {

enum class ElementType : uint8_t { F32, F64, Bool };

/// As MLIR spells it.
inline std::string_view getName(ElementType type) {
  return std::array{"f32", "f64", "i1"}[size_t(type)];
}

/// A truth value is stored as a byte.
inline int64_t getBytes(ElementType type) { return std::array{4, 8, 1}[size_t(type)]; }

/// Calls `use` with a zero of the C++ type that holds the floating-point `type`.
template <typename Use> auto withFloatType(ElementType type, Use use) {
  return type == ElementType::F32 ? use(0.0F) : use(0.0);
}

} // namespace sphere
