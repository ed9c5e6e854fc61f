/// @file
/// This header is internal. It writes the clauses of an op as the text of MLIR attributes.

#pragma once

#include "sphere/clauses.hpp"

#include <bit>

namespace sphere {
inline namespace v1 {

namespace detail {

/// Collects the entries of an MLIR attribute dictionary in `text`, without the braces.
class Attributes {
public:
  Attributes &set(const std::string &name, int64_t value) { return add(name, toDecimal(value)); }
  Attributes &set(const std::string &name, double value) {
    return add(name, toBits(value) + " : f64");
  }
  Attributes &set(const std::string &name, const std::vector<double> &values) {
    return add(name, "array<f64" + join(values, ": ", ", ", toBits) + ">");
  }
  Attributes &set(const std::string &name, const std::vector<bool> &flags) {
    auto spell = [](bool flag) { return flag ? "true" : "false"; };
    return add(name, "array<i1" + join(flags, ": ", ", ", spell) + ">");
  }
  Attributes &set(const std::string &name, std::array<bool, 2> flags) {
    return set(name, std::vector{flags[0], flags[1]});
  }
  template <size_t N>
  Attributes &set(const std::string &name, const std::vector<std::array<double, N>> &points) {
    std::string list;
    for (const std::array<double, N> &point : points) {
      list += list.empty() ? "[" : ", [";
      for (size_t i = 0; i < N; ++i)
        list += toBits(point[i]) + (i + 1 < N ? " : f64, " : " : f64]");
    }
    return add(name, "[" + list + "]");
  }
  Attributes &set(const std::string &name, const std::vector<int64_t> &values) {
    return add(name, "array<i64" + join(values, ": ", ", ", toDecimal) + ">");
  }
  Attributes &set(const std::string &name, Grid grid) {
    return add(name, "#sphere.grid" + grid.spell());
  }
  Attributes &set(const std::string &name, const Basis &basis) {
    return add(name, "#sphere.basis<" + spellCase(basis.kind) +
                         join(basis.shape, ", ", " x ", toDecimal) + ">");
  }
  template <typename Enum>
    requires std::is_enum_v<Enum>
  Attributes &set(const std::string &name, Enum value) {
    return add(name, spellCase(value));
  }
  /// Every byte is escaped, so the string stays text whatever it holds.
  Attributes &set(const std::string &name, std::string_view value) {
    std::string escaped;
    for (char byte : value)
      escaped += "\\" + toHex(static_cast<unsigned char>(byte), 2);
    return add(name, '"' + escaped + '"');
  }
  template <typename T> Attributes &set(const std::string &name, const std::optional<T> &value) {
    return value ? set(name, *value) : *this;
  }
  Attributes &setFlag(const std::string &name, bool isSet) {
    return isSet ? add(name, "unit") : *this;
  }

  std::string text;

private:
  Attributes &add(const std::string &name, const std::string &value) {
    text += (text.empty() ? "" : ", ") + name + " = " + value;
    return *this;
  }
  static std::string toDecimal(int64_t value) { return std::to_string(value); }
  /// Writes a number as its bits, which no locale or rounding can change.
  static std::string toBits(double value) {
    return "0x" + toHex(std::bit_cast<uint64_t>(value), 16);
  }
  static std::string toHex(uint64_t value, size_t digits) {
    std::string hex(digits, '0');
    for (; digits > 0; value /= 16)
      hex[--digits] = "0123456789ABCDEF"[value % 16];
    return hex;
  }
  template <typename Values, typename Spell>
  static std::string join(const Values &values, const char *before, const char *between,
                          Spell spell) {
    std::string joined;
    for (auto value : values)
      joined += (joined.empty() ? before : between) + std::string(spell(value));
    return joined;
  }
};

} // namespace detail

} // namespace v1
} // namespace sphere
