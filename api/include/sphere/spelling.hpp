// Internal: clauses as the text of MLIR attributes.

#pragma once

#include "sphere/clauses.hpp"

#include <bit>

namespace sphere {
inline namespace v1 {

namespace detail {

/// The inside of an MLIR attribute dictionary.
class Attributes {
public:
  Attributes &set(const std::string &name, const std::string &value) {
    text += (text.empty() ? "" : ", ") + name + " = " + value;
    return *this;
  }
  Attributes &set(const std::string &name, int64_t value) {
    return set(name, std::to_string(value));
  }
  Attributes &set(const std::string &name, double value) {
    return set(name, toBits(value) + " : f64");
  }
  Attributes &set(const std::string &name, const std::array<double, 3> &values) {
    return set(name, "array<f64: " + toBits(values[0]) + ", " + toBits(values[1]) + ", " +
                         toBits(values[2]) + ">");
  }
  template <size_t N>
  Attributes &set(const std::string &name, const std::vector<std::array<double, N>> &points) {
    std::string list;
    for (const std::array<double, N> &point : points) {
      list += list.empty() ? "[" : ", [";
      for (size_t i = 0; i < N; ++i)
        list += toBits(point[i]) + (i + 1 < N ? " : f64, " : " : f64]");
    }
    return set(name, "[" + list + "]");
  }
  Attributes &set(const std::string &name, const std::vector<int64_t> &values) {
    return set(name, "array<i64" + join(values, ": ", ", ") + ">");
  }
  Attributes &set(const std::string &name, Grid grid) {
    constexpr std::array kNames = {"equiangular",  "legendre_gauss",
                                   "lobatto",      "equiangular_trapezoidal",
                                   "cell_centred", "equiangular_north_pole"};
    return set(name, std::string("#sphere.grid<") + kNames.at(size_t(grid.kind)) +
                         join({grid.nlat, grid.nlon}, ", ", " x ") + ">");
  }
  Attributes &set(const std::string &name, const Basis &basis) {
    constexpr std::array kNames = {"piecewise_linear", "harmonic", "morlet", "zernike",
                                   "fourier_bessel"};
    return set(name, std::string("#sphere.basis<") + kNames.at(size_t(basis.kind)) +
                         join(basis.shape, ", ", " x ") + ">");
  }
  Attributes &set(const std::string &name, Norm norm) {
    constexpr std::array kNames = {"none", "nodal", "mean", "support", "modal", "geometric"};
    return setEnum(name, "norm", kNames.at(size_t(norm)));
  }
  Attributes &set(const std::string &name, Reduction kind) {
    constexpr std::array kNames = {"sum", "mean", "product", "max", "min"};
    return setEnum(name, "reduction", kNames.at(size_t(kind)));
  }
  Attributes &set(const std::string &name, Rules rules) {
    return setEnum(name, "rules", rules == Rules::V08 ? "v08" : "v09");
  }
  Attributes &set(const std::string &name, Algorithm algorithm) {
    return setEnum(name, "algorithm", algorithm == Algorithm::Direct ? "direct" : "fourier");
  }
  Attributes &set(const std::string &name, Mix mix) {
    return setEnum(name, "mix", mix == Mix::Before ? "before" : "after");
  }
  Attributes &set(const std::string &name, Schedule schedule) {
    return setEnum(name, "schedule", schedule == Schedule::Halo ? "halo" : "reduce_scatter");
  }
  Attributes &set(const std::string &name, PadMode mode) {
    constexpr std::array kNames = {"constant", "reflect", "replicate", "circular", "geodesic"};
    return setEnum(name, "pad_mode", kNames.at(size_t(mode)));
  }
  Attributes &set(const std::string &name, std::array<bool, 2> flags) {
    auto spell = [](bool flag) { return std::string(flag ? "true" : "false"); };
    return set(name, "array<i1: " + spell(flags[0]) + ", " + spell(flags[1]) + ">");
  }
  Attributes &set(const std::string &name, ResampleMode mode) {
    constexpr std::array kNames = {"bilinear", "bilinear_spherical", "shortest_arc"};
    return setEnum(name, "resample_mode", kNames.at(size_t(mode)));
  }
  Attributes &set(const std::string &name, HarmonicNorm norm) {
    constexpr std::array kNames = {"ortho", "four_pi", "schmidt"};
    return setEnum(name, "harmonic_norm", kNames.at(size_t(norm)));
  }
  Attributes &set(const std::string &name, Functions functions) {
    return setEnum(name, "functions", functions == Functions::Table ? "table" : "recurrence");
  }
  template <typename T> Attributes &set(const std::string &name, const std::optional<T> &value) {
    return value ? set(name, *value) : *this;
  }
  Attributes &setFlag(const std::string &name, bool isSet) {
    return isSet ? set(name, std::string("unit")) : *this;
  }
  /// Every byte is escaped, so the string stays text whatever it holds.
  Attributes &setString(const std::string &name, std::string_view value) {
    std::string escaped;
    for (char byte : value)
      escaped += "\\" + toHex(static_cast<unsigned char>(byte), 2);
    return set(name, '"' + escaped + '"');
  }

  std::string text;

private:
  Attributes &setEnum(const std::string &name, const std::string &mnemonic,
                      const std::string &body) {
    return set(name, "#sphere<" + mnemonic + " " + body + ">");
  }
  /// No locale or rounding can change these.
  static std::string toBits(double value) {
    return "0x" + toHex(std::bit_cast<uint64_t>(value), 16);
  }
  static std::string toHex(uint64_t value, size_t digits) {
    std::string hex(digits, '0');
    for (; digits > 0; value /= 16)
      hex[--digits] = "0123456789ABCDEF"[value % 16];
    return hex;
  }
  static std::string join(const std::vector<int64_t> &values, const char *before,
                          const char *between) {
    std::string joined;
    for (int64_t value : values)
      joined += (joined.empty() ? before : between) + std::to_string(value);
    return joined;
  }
};

} // namespace detail

} // namespace v1
} // namespace sphere
