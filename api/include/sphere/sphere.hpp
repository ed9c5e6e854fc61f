// Building graphs from C++20. Each method adds the op of the same name, which docs/ops.md
// describes. A bad op throws sphere::Error, located at the call, and leaves the graph as it was.

#pragma once

#include "sphere/program.hpp"

#include <array>
#include <bit>
#include <optional>
#include <source_location>

namespace sphere {
inline namespace v1 {

enum class GridKind : uint8_t {
  Equiangular,
  LegendreGauss,
  Lobatto,
  EquiangularTrapezoidal,
  CellCentred,
  EquiangularNorthPole
};
enum class BasisKind : uint8_t { PiecewiseLinear, Harmonic, Morlet, Zernike, FourierBessel };
enum class Norm : uint8_t { None, Nodal, Mean, Support, Modal, Geometric };
enum class Rules : uint8_t { V09, V08 };
enum class Algorithm : uint8_t { Direct, Fourier };
enum class Mix : uint8_t { Before, After };
enum class Schedule : uint8_t { Halo, ReduceScatter };
enum class PadMode : uint8_t { Constant, Reflect, Replicate, Circular, Geodesic };
enum class ResampleMode : uint8_t { Bilinear, BilinearSpherical };
enum class Reduction : uint8_t { Sum, Mean, Product, Max, Min };
enum class HarmonicNorm : uint8_t { Ortho, FourPi, Schmidt };
enum class Functions : uint8_t { Table, Recurrence };

struct Grid {
  GridKind kind;
  int64_t nlat;
  int64_t nlon;
};

struct Basis {
  BasisKind kind;
  /// One or two extents.
  std::vector<int64_t> shape;
};

/// A tensor of the graph that returned it.
struct Value {
  sphere_value id;
};

/// What is left empty takes the op's default.
struct Disco {
  Grid from;
  Grid to;
  Basis basis;
  std::optional<Value> bias{};
  std::optional<Norm> norm{};
  std::optional<double> cutoff{};
  int64_t groups = 1;
  std::optional<Rules> rules{};
  std::optional<Algorithm> algorithm{};
  std::optional<Mix> mix{};
  std::optional<Schedule> schedule{};
};

struct Pad {
  /// Pairs, from the last axis.
  std::vector<int64_t> amounts;
  PadMode mode = PadMode::Constant;
  std::optional<double> value{};
  /// North and south, for the geodesic mode.
  std::optional<std::array<bool, 2>> poleRows{};
  std::optional<std::vector<int64_t>> vectorChannels{};
};

struct Conv {
  std::optional<Value> bias{};
  std::optional<std::vector<int64_t>> stride{};
  std::optional<std::vector<int64_t>> dilation{};
  int64_t groups = 1;
};

struct KfacFactor {
  int64_t axis = 1;
  std::optional<std::vector<int64_t>> kernel{};
  std::optional<std::vector<int64_t>> stride{};
  std::optional<std::vector<int64_t>> dilation{};
  int64_t groups = 1;
  bool bias = false;
  bool errors = false;
  std::optional<Value> positionWeights{};
};

/// What `sht` and `isht` must agree on to undo each other.
struct Harmonics {
  Grid grid;
  bool vector = false;
  std::optional<HarmonicNorm> norm{};
  bool noPhase = false;
  std::optional<Rules> rules{};
  std::optional<Functions> functions{};
};

struct Analysis {
  std::optional<int64_t> lmax{};
  std::optional<int64_t> mmax{};
  bool exact = false;
};

/// For the transforms of docs/so3.md.
struct GroupFft {
  /// Of the result.
  std::optional<int64_t> bandwidth{};
  bool real = false;
  bool forGrad = false;
  std::optional<Functions> functions{};
};

/// Each is {beta, alpha}.
using S2Points = std::vector<std::array<double, 2>>;
/// Each is {beta, alpha, gamma}.
using So3Points = std::vector<std::array<double, 3>>;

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
    return setEnum(name, "resample_mode",
                   mode == ResampleMode::Bilinear ? "bilinear" : "bilinear_spherical");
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

class Graph {
  using Where = std::source_location;
  using Attributes = detail::Attributes;

public:
  using Shape = std::vector<int64_t>;

  Graph() : handle(nullptr, sphere_graph_destroy) {
    sphere_graph *graph = nullptr;
    detail::check(sphere_graph_create(&graph));
    handle.reset(graph);
  }

  template <typename T = float>
  Value input(const std::string &name, const Shape &shape, Where where = Where::current()) {
    sphere_tensor_info info{name.c_str(), detail::kDataType<T>, static_cast<int32_t>(shape.size()),
                            shape.data()};
    Value value{};
    detail::check(sphere_graph_add_input(handle.get(), &info, locate(where), &value.id));
    return value;
  }

  void output(const std::string &name, Value value, Where where = Where::current()) {
    detail::check(sphere_graph_add_output(handle.get(), name.c_str(), value.id, locate(where)));
  }

  /// `axes` are written as in a graph: "polar = 2, azimuth = 2".
  void mesh(const std::string &axes, Where where = Where::current()) {
    detail::check(sphere_graph_set_mesh(handle.get(), axes.c_str(), locate(where)));
  }

  /// A sharding is what follows the mesh in the attribute: "[{}, {polar}, {azimuth}]".
  void shardInput(const std::string &name, const std::string &sharding,
                  Where where = Where::current()) {
    detail::check(
        sphere_graph_shard_input(handle.get(), name.c_str(), sharding.c_str(), locate(where)));
  }

  void shardOutput(const std::string &name, const std::string &sharding,
                   Where where = Where::current()) {
    detail::check(
        sphere_graph_shard_output(handle.get(), name.c_str(), sharding.c_str(), locate(where)));
  }

  Value reshard(Value x, const std::string &sharding, Where where = Where::current()) {
    return op("sphere.reshard", {x}, "sharding = #sphere.sharding<@mesh, " + sharding + ">", where);
  }

  /// The derivative of the scalar `y` by the earlier value `x`.
  Value gradient(Value y, Value x, Where where = Where::current()) {
    return op("sphere.gradient", {y, x}, "", where);
  }
  /// The same for any `y`, weighted by a `seed` of its type.
  Value gradient(Value y, Value x, Value seed, Where where = Where::current()) {
    return op("sphere.gradient", {y, x, seed}, "", where);
  }

  Value constant(const View &view, Where where = Where::current()) {
    DLTensor data = view.get();
    Value value{};
    detail::check(sphere_graph_add_constant(handle.get(), &data, locate(where), &value.id));
    return value;
  }

  /// `number` everywhere, with the type of `like`.
  Value fill(double number, Value like, Where where = Where::current()) {
    DLDataType type = getType(like).dtype;
    Shape extents = shape(like);
    std::array<double, 2> doubles = {number, 0};
    std::array<float, 2> singles = {static_cast<float>(number), 0};
    if (type.code != kDLComplex) {
      View scalar = type.bits == 32 ? View(singles.data(), {}) : View(doubles.data(), {});
      return broadcast(constant(scalar, where), extents, {}, where);
    }
    View parts = type.bits == 64 ? View(singles.data(), {2}) : View(doubles.data(), {2});
    extents.push_back(2);
    return asComplex(broadcast(constant(parts, where), extents, {std::ssize(extents) - 1}, where),
                     where);
  }

  Value discoConv(Value x, Value weight, const Disco &disco, Where where = Where::current()) {
    return addDisco("sphere.disco_conv", x, weight, disco, where);
  }

  Value discoConvTranspose(Value x, Value weight, const Disco &disco,
                           Where where = Where::current()) {
    return addDisco("sphere.disco_conv_transpose", x, weight, disco, where);
  }

  Value resample(Value x, Grid from, Grid to, ResampleMode mode = ResampleMode::Bilinear,
                 Where where = Where::current()) {
    return op("sphere.resample", {x},
              Attributes().set("from", from).set("to", to).set("mode", mode).text, where);
  }

  Value integrate(Value x, Grid grid, bool mean = false, Where where = Where::current()) {
    return op("sphere.integrate", {x}, Attributes().set("grid", grid).text + (mean ? ", mean" : ""),
              where);
  }

  Value squaredError(Value prediction, Value target, Grid grid, Where where = Where::current()) {
    return op("sphere.squared_error", {prediction, target}, Attributes().set("grid", grid).text,
              where);
  }

  Value crossEntropy(Value logits, Value target, int64_t axis = -1,
                     Where where = Where::current()) {
    return op("sphere.cross_entropy", {logits, target}, Attributes().set("axis", axis).text, where);
  }

  Value asReal(Value x, Where where = Where::current()) {
    return op("sphere.as_real", {x}, "", where);
  }

  Value asComplex(Value x, Where where = Where::current()) {
    return op("sphere.as_complex", {x}, "", where);
  }

  Value sht(Value x, const Harmonics &harmonics, const Analysis &analysis = {},
            Where where = Where::current()) {
    Attributes attributes = describe(harmonics);
    attributes.set("lmax", analysis.lmax).set("mmax", analysis.mmax);
    return op("sphere.sht", {x}, attributes.setFlag("exact", analysis.exact).text, where);
  }

  Value isht(Value coefficients, const Harmonics &harmonics, Where where = Where::current()) {
    return op("sphere.isht", {coefficients}, describe(harmonics).text, where);
  }

  Value spectralConv(Value x, Value weight, Grid from, Grid to, std::optional<Value> bias = {},
                     Where where = Where::current()) {
    return op("sphere.spectral_conv", withBias(x, weight, bias),
              Attributes().set("from", from).set("to", to).text, where);
  }

  Value s2Fft(Value x, const GroupFft &fft = {}, Where where = Where::current()) {
    return op("sphere.s2_fft", {x}, describe(fft).text, where);
  }

  Value s2Ifft(Value x, const GroupFft &fft = {}, Where where = Where::current()) {
    return op("sphere.s2_ifft", {x}, describe(fft).text, where);
  }

  Value so3Fft(Value x, const GroupFft &fft = {}, Where where = Where::current()) {
    return op("sphere.so3_fft", {x}, describe(fft).text, where);
  }

  Value so3Ifft(Value x, const GroupFft &fft = {}, Where where = Where::current()) {
    return op("sphere.so3_ifft", {x}, describe(fft).text, where);
  }

  Value s2Mm(Value x, Value y, Where where = Where::current()) {
    return op("sphere.s2_mm", {x, y}, "", where);
  }

  Value so3Mm(Value x, Value y, Where where = Where::current()) {
    return op("sphere.so3_mm", {x, y}, "", where);
  }

  Value s2Rft(Value x, int64_t bandwidth, const S2Points &points, Where where = Where::current()) {
    return op("sphere.s2_rft", {x},
              Attributes().set("bandwidth", bandwidth).set("points", points).text, where);
  }

  Value so3Rft(Value x, int64_t bandwidth, const So3Points &points,
               Where where = Where::current()) {
    return op("sphere.so3_rft", {x},
              Attributes().set("bandwidth", bandwidth).set("points", points).text, where);
  }

  Value so3Rotation(Value x, double alpha, double beta, double gamma,
                    Where where = Where::current()) {
    return op("sphere.so3_rotation", {x},
              Attributes().set("angles", std::array{alpha, beta, gamma}).text, where);
  }

  Value so3Integrate(Value x, Where where = Where::current()) {
    return op("sphere.so3_integrate", {x}, "", where);
  }

  Value linear(Value x, Value weight, std::optional<Value> bias = {}, int64_t axis = -1,
               Where where = Where::current()) {
    return op("sphere.linear", withBias(x, weight, bias), Attributes().set("axis", axis).text,
              where);
  }

  Value pad(Value x, const Pad &pad, Where where = Where::current()) {
    Attributes attributes;
    attributes.set("amounts", pad.amounts).set("mode", pad.mode).set("value", pad.value);
    attributes.set("pole_rows", pad.poleRows).set("vector_channels", pad.vectorChannels);
    return op("sphere.pad", {x}, attributes.text, where);
  }

  Value conv(Value x, Value weight, const Conv &conv = {}, Where where = Where::current()) {
    Attributes attributes;
    attributes.set("stride", conv.stride).set("dilation", conv.dilation).set("groups", conv.groups);
    return op("sphere.conv", withBias(x, weight, conv.bias), attributes.text, where);
  }

  Value kfacFactor(Value x, const KfacFactor &factor = {}, Where where = Where::current()) {
    Attributes attributes;
    attributes.set("axis", factor.axis).set("kernel", factor.kernel).set("stride", factor.stride);
    attributes.set("dilation", factor.dilation).set("groups", factor.groups);
    attributes.setFlag("bias", factor.bias).setFlag("errors", factor.errors);
    return op("sphere.kfac_factor", withOptional(x, factor.positionWeights), attributes.text,
              where);
  }

  /// `layer` is what the convolution itself was given.
  Value kfacDiscoFactor(Value x, const Disco &layer, bool transposed = false,
                        std::optional<Value> positionWeights = {}, Where where = Where::current()) {
    return op(
        "sphere.kfac_disco_factor", withOptional(x, positionWeights),
        describe(layer).setFlag("transposed", transposed).setFlag("bias", bool(layer.bias)).text,
        where);
  }

  Value kfacInverse(Value packed, Value damping, bool eigen = false,
                    Where where = Where::current()) {
    return op("sphere.kfac_inverse", {packed, damping}, eigen ? "eigen" : "", where);
  }

  Value kfacUnpack(Value packed, Where where = Where::current()) {
    return op("sphere.kfac_unpack", {packed}, "", where);
  }

  Value einsum(std::string_view equation, const std::vector<Value> &operands,
               Where where = Where::current()) {
    return op("sphere.einsum", operands, Attributes().setString("equation", equation).text, where);
  }

  Value slice(Value x, int64_t axis, int64_t start, int64_t stop, int64_t step = 1,
              Where where = Where::current()) {
    return op(
        "sphere.slice", {x},
        Attributes().set("axis", axis).set("start", start).set("stop", stop).set("step", step).text,
        where);
  }

  Value concat(const std::vector<Value> &parts, int64_t axis, Where where = Where::current()) {
    return op("sphere.concat", parts, Attributes().set("axis", axis).text, where);
  }

  Value reduce(Reduction kind, Value x, const Shape &axes, Where where = Where::current()) {
    return op("sphere.reduce", {x}, Attributes().set("kind", kind).set("axes", axes).text, where);
  }

  Value broadcast(Value x, const Shape &shape, const Shape &axes, Where where = Where::current()) {
    return op("sphere.broadcast", {x}, Attributes().set("shape", shape).set("axes", axes).text,
              where);
  }

  Value reshape(Value x, const Shape &shape, Where where = Where::current()) {
    return op("sphere.reshape", {x}, Attributes().set("shape", shape).text, where);
  }

  /// Any op by name, such as `op("math.tanh", {x})`. See `sphere_graph_add_op`.
  Value op(const std::string &name, const std::vector<Value> &operands,
           const std::string &attributes = "", Where where = Where::current()) {
    std::vector<sphere_value> ids;
    ids.reserve(operands.size());
    for (Value operand : operands)
      ids.push_back(operand.id);
    Value value{};
    detail::check(sphere_graph_add_op(handle.get(), name.c_str(), ids.data(), ids.size(),
                                      attributes.c_str(), locate(where), &value.id));
    return value;
  }

  [[nodiscard]] Shape shape(Value value) const {
    sphere_tensor_info info = getType(value);
    return {info.shape, info.shape + info.ndim};
  }

  /// The graph as the text of an `.mlir` file.
  [[nodiscard]] std::string print() const {
    const char *text = nullptr;
    detail::check(sphere_graph_print(handle.get(), &text));
    return text;
  }

  [[nodiscard]] Program compile(const Options &options = {}) const {
    return Program(print(), options);
  }

private:
  static sphere_location locate(Where where) {
    return {where.file_name(), where.line(), where.column()};
  }

  static std::vector<Value> withBias(Value x, Value weight, std::optional<Value> bias) {
    return bias ? std::vector{x, weight, *bias} : std::vector{x, weight};
  }

  static std::vector<Value> withOptional(Value x, std::optional<Value> other) {
    return other ? std::vector{x, *other} : std::vector{x};
  }

  static Attributes describe(const Disco &disco) {
    Attributes attributes;
    attributes.set("from", disco.from).set("to", disco.to).set("basis", disco.basis);
    attributes.set("norm", disco.norm).set("cutoff", disco.cutoff).set("groups", disco.groups);
    attributes.set("rules", disco.rules).set("algorithm", disco.algorithm);
    return attributes;
  }

  static Attributes describe(const Harmonics &harmonics) {
    Attributes attributes;
    attributes.set("grid", harmonics.grid).setFlag("vector", harmonics.vector);
    attributes.set("norm", harmonics.norm).setFlag("no_phase", harmonics.noPhase);
    attributes.set("rules", harmonics.rules).set("functions", harmonics.functions);
    return attributes;
  }

  static Attributes describe(const GroupFft &fft) {
    Attributes attributes;
    attributes.set("bandwidth", fft.bandwidth).setFlag("real", fft.real);
    attributes.setFlag("for_grad", fft.forGrad).set("functions", fft.functions);
    return attributes;
  }

  [[nodiscard]] sphere_tensor_info getType(Value value) const {
    sphere_tensor_info info{};
    detail::check(sphere_graph_get_type(handle.get(), value.id, &info));
    return info;
  }

  Value addDisco(const std::string &name, Value x, Value weight, const Disco &disco, Where where) {
    Attributes attributes = describe(disco);
    attributes.set("mix", disco.mix).set("schedule", disco.schedule);
    return op(name, withBias(x, weight, disco.bias), attributes.text, where);
  }

  std::unique_ptr<sphere_graph, void (*)(sphere_graph *)> handle;
};

} // namespace v1
} // namespace sphere
