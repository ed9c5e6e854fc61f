// Building graphs from C++20. Each method adds the op of the same name, which docs/ops.md
// describes. A bad op throws sphere::Error, located at the call, and leaves the graph as it was.

#pragma once

#include "sphere/clauses.hpp"
#include "sphere/program.hpp"
#include "sphere/spelling.hpp"

#include <bit>
#include <optional>
#include <source_location>

namespace sphere {
inline namespace v1 {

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
