// Building graphs from C++20. Each method adds the op of the same name, which docs/reference/ops.md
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

  // The build generates the methods of the other model ops.
#include "sphere/generated/methods.inc"

  Value so3Rotation(Value x, double alpha, double beta, double gamma,
                    Where where = Where::current()) {
    return op("sphere.so3_rotation", {x},
              Attributes().set("angles", std::vector{alpha, beta, gamma}).text, where);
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

  /// Lists operands, each of which is a value, an optional one, or several.
  template <typename... Operands> static std::vector<Value> list(const Operands &...operands) {
    std::vector<Value> values;
    (append(values, operands), ...);
    return values;
  }
  static void append(std::vector<Value> &values, std::optional<Value> value) {
    if (value)
      values.push_back(*value);
  }
  static void append(std::vector<Value> &values, const std::vector<Value> &others) {
    values.insert(values.end(), others.begin(), others.end());
  }

  [[nodiscard]] sphere_tensor_info getType(Value value) const {
    sphere_tensor_info info{};
    detail::check(sphere_graph_get_type(handle.get(), value.id, &info));
    return info;
  }

  std::unique_ptr<sphere_graph, void (*)(sphere_graph *)> handle;
};

} // namespace v1
} // namespace sphere
