// Structs as bytes, for another process of the same build. The layout follows the fields, so it is
// no stored format.

#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

#include <sstream>

/// Lists all fields of a struct, in its namespace. It fails to compile once the struct has another.
#define SPHERE_ARCHIVE_FIELDS(Type, ...)                                                           \
  template <typename Archive> void serialize(Archive &archive, Type &whole) {                      \
    auto &[__VA_ARGS__] = whole;                                                                   \
    archive(__VA_ARGS__);                                                                          \
  }

namespace sphere::runtime {

template <typename T> std::string pack(const T &value) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive{bytes}(value);
  return std::move(bytes).str();
}

template <typename T> T unpack(std::string_view packed) {
  std::istringstream bytes{std::string(packed)};
  T value{};
  cereal::BinaryInputArchive{bytes}(value);
  return value;
}

} // namespace sphere::runtime
