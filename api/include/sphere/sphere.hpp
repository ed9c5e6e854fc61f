/// @file
/// The C++20 interface for building graphs, with sphere::Graph. This header includes program.hpp,
/// so it is all that you need to build, compile and run a graph.

#pragma once

#include "sphere/clauses.hpp"
#include "sphere/operators.hpp"
#include "sphere/program.hpp"
#include "sphere/spelling.hpp"

#include <bit>
#include <functional>
#include <optional>
#include <source_location>

namespace sphere {
inline namespace v1 {

/// Builds a graph op by op, as an alternative to writing its MLIR text.
///
/// Declare the inputs with input(), compute from them, mark the results with output(), and then
/// call compile(). Every model op has a method of the same name in camel case, and op() adds the
/// elementwise ops. Values also have the operators `+`, `-`, `*` and `/`. The shapes of results are
/// inferred.
///
/// Each op is checked as it is added. A bad one throws sphere::Error, and leaves the graph as it
/// was. The error names the file and the line of your call, which the last parameter, `where`,
/// records by itself.
///
/// A graph can be moved but not copied, and is for one thread at a time.
class Graph {
  using Where = std::source_location;
  using Attributes = detail::Attributes;

public:
  /// The extents of a tensor's axes. It is empty for a scalar.
  using Shape = std::vector<int64_t>;

  /// Creates an empty graph.
  Graph() : handle(nullptr, sphere_graph_destroy) {
    sphere_graph *graph = nullptr;
    detail::check(sphere_graph_create(&graph));
    handle.reset(graph);
  }

  /// Adds an input, whose element type `T` is `float`, `double`, a `std::complex` of either,
  /// BFloat16 or Float16. The program takes its inputs in the order in which they were added. No
  /// two inputs may have the same name.
  template <typename T = float>
  Value input(const std::string &name, const Shape &shape, Where where = Where::current()) {
    sphere_tensor_info info{name.c_str(), detail::kDataType<T>, static_cast<int32_t>(shape.size()),
                            shape.data()};
    Value value{0, handle.get()};
    detail::check(sphere_graph_add_input(handle.get(), &info, locate(where), &value.id));
    return value;
  }

  /// Makes `value` an output called `name`. The program gives its outputs in the order in which
  /// they were added. No two outputs may have the same name.
  void output(const std::string &name, Value value, Where where = Where::current()) {
    detail::check(sphere_graph_add_output(handle.get(), name.c_str(), value.id, locate(where)));
  }

  /// Gives the graph its mesh of ranks. `axes` lists names and sizes, as in
  /// `"polar = 2, azimuth = 2"`. Call this only once, and before you add any sharding.
  void mesh(const std::string &axes, Where where = Where::current()) {
    detail::check(sphere_graph_set_mesh(handle.get(), axes.c_str(), locate(where)));
  }

  /// Says how the input called `name` is cut into shards. Without this, every rank holds the whole
  /// input.
  ///
  /// `sharding` is the text that follows the mesh in the attribute `#sphere.sharding`. For example,
  /// `"[{}, {polar}, {azimuth}]"` keeps the first axis whole, and splits the other two along the
  /// mesh axes `polar` and `azimuth`.
  void shardInput(const std::string &name, const std::string &sharding,
                  Where where = Where::current()) {
    detail::check(
        sphere_graph_shard_input(handle.get(), name.c_str(), sharding.c_str(), locate(where)));
  }

  /// Says how the output called `name` is cut into shards. Without this, the compiler chooses.
  /// `sharding` is written as for shardInput().
  void shardOutput(const std::string &name, const std::string &sharding,
                   Where where = Where::current()) {
    detail::check(
        sphere_graph_shard_output(handle.get(), name.c_str(), sharding.c_str(), locate(where)));
  }

  /// Returns the values of `x` with the given sharding, from which the ops that follow then start.
  /// `sharding` is written as for shardInput(). This adds the op `sphere.reshard`.
  Value reshard(Value x, const std::string &sharding, Where where = Where::current()) {
    return op("sphere.reshard", {x}, "sharding = #sphere.sharding<@mesh, " + sharding + ">", where);
  }

  /// Returns the derivative of the real scalar `y` by `x`, which is an input or any other earlier
  /// value. The result has the type of `x`. This adds the op `sphere.gradient`.
  Value gradient(Value y, Value x, Where where = Where::current()) {
    return op("sphere.gradient", {y, x}, "", where);
  }

  /// Returns the vector-Jacobian product for a `y` of any shape: the derivative by `x` of the sum
  /// of `seed * y`, with the seed held constant. `seed` is the cotangent of `y`, and has its type.
  /// If they are complex, the sum is the real part of that of `conj(seed) * y`.
  Value gradient(Value y, Value x, Value seed, Where where = Where::current()) {
    return op("sphere.gradient", {y, x, seed}, "", where);
  }

  /// Adds a constant. The graph keeps a copy of the data, which must be in CPU memory.
  Value constant(const View &view, Where where = Where::current()) {
    DLTensor data = view.get();
    Value value{0, handle.get()};
    detail::check(sphere_graph_add_constant(handle.get(), &data, locate(where), &value.id));
    return value;
  }

  /// Returns a tensor with the shape and the element type of `like`, in which every element is
  /// `number`. This is how an op such as `arith.maximumf` gets a number. The operators need no such
  /// help.
  Value fill(double number, Value like, Where where = Where::current()) {
    DLDataType type = getType(like).dtype;
    Value scalar = detail::addScalar(handle.get(), number, type.code == kDLComplex, type, where);
    return broadcast(scalar, shape(like), {}, where);
  }

  /// Returns the real tensor `x` with the element type `T`, rounded to the nearest numbers of that
  /// type. `T` is `float`, `double`, BFloat16 or Float16.
  template <typename T>
    requires(detail::kDataType<T>.code != kDLComplex)
  Value cast(Value x, Where where = Where::current()) {
    return convert(x, detail::kDataType<T>, where);
  }

  // The build generates the methods of the other model ops.
#include "sphere/generated/methods.inc"

  /// Rotates the band-limited part of `x`, a real signal on SO(3), by
  /// `Rz(alpha) Ry(beta) Rz(gamma)`. The angles are in radians. This adds the op
  /// `sphere.so3_rotation`.
  Value so3Rotation(Value x, double alpha, double beta, double gamma,
                    Where where = Where::current()) {
    return op("sphere.so3_rotation", {x},
              Attributes().set("angles", std::vector{alpha, beta, gamma}).text, where);
  }

  /// Adds any model op or elementwise op by its name, as in `op("math.tanh", {x})`, and returns its
  /// result. `attributes` is an MLIR attribute dictionary without its braces. sphere_graph_add_op()
  /// gives the full rules.
  Value op(const std::string &name, const std::vector<Value> &operands,
           const std::string &attributes = "", Where where = Where::current()) {
    return detail::addOp(handle.get(), name.c_str(), operands, attributes.c_str(), where);
  }

  /// Runs the graph `callee` on `operands`, which are its inputs in order, and returns its outputs.
  /// This graph keeps one copy of `callee` as it is now, however often it is called.
  std::vector<Value> call(const Graph &callee, const std::vector<Value> &operands,
                          Where where = Where::current()) {
    std::vector<sphere_value> ids = toIds(operands, where);
    std::vector<sphere_value> results(sphere_graph_output_count(callee.handle.get()));
    detail::check(sphere_graph_add_call(handle.get(), callee.handle.get(), ids.data(), ids.size(),
                                        locate(where), results.data(), results.size()));
    return toValues(results);
  }

  /// Adds a loop that applies `step` to `state`, `trips` times. It stays a loop in the program.
  ///
  /// `step` is called once, to add the ops of one trip, which may use any earlier value. It gets
  /// the state, and then the trip's entry of each tensor in `over`, whose first axis counts the
  /// trips. It returns the next state. Any further values that it returns are collected from all
  /// trips, along a new first axis. The loop gives the last state, and then those stacks.
  std::vector<Value> loop(int64_t trips,
                          const std::function<std::vector<Value>(const std::vector<Value> &)> &step,
                          const std::vector<Value> &state, const std::vector<Value> &over = {},
                          Where where = Where::current()) {
    std::vector<sphere_value> ids(state.size() + over.size());
    detail::check(sphere_graph_begin_loop(handle.get(), trips, toIds(state, where).data(),
                                          state.size(), toIds(over, where).data(), over.size(),
                                          locate(where), ids.data()));
    try {
      std::vector<sphere_value> yielded = toIds(step(toValues(ids)), where);
      ids.resize(yielded.size());
      detail::check(sphere_graph_end_loop(handle.get(), yielded.data(), yielded.size(),
                                          locate(where), ids.data()));
    } catch (...) {
      detail::check(sphere_graph_cancel_loop(handle.get()));
      throw;
    }
    return toValues(ids);
  }

  /// Returns the shape of `value`. On a mesh, this is the shape of the whole tensor.
  [[nodiscard]] Shape shape(Value value) const {
    sphere_tensor_info info = getType(value);
    return {info.shape, info.shape + info.ndim};
  }

  /// Returns the graph as MLIR text, which you can save as an `.mlir` file or give to a Trainer.
  [[nodiscard]] std::string print() const {
    const char *text = nullptr;
    detail::check(sphere_graph_print(handle.get(), &text));
    return text;
  }

  /// Compiles the graph as it is now. The program does not depend on the graph, which you may go on
  /// changing or destroy.
  [[nodiscard]] Program compile(const Options &options = {}) const {
    return Program(print(), options);
  }

private:
  static sphere_location locate(Where where) { return detail::locate(where); }

  std::vector<sphere_value> toIds(const std::vector<Value> &values, Where where) {
    return detail::identify(handle.get(), values, where);
  }
  std::vector<Value> toValues(const std::vector<sphere_value> &ids) {
    std::vector<Value> values;
    values.reserve(ids.size());
    for (sphere_value id : ids)
      values.push_back({id, handle.get()});
    return values;
  }

  Value convert(Value x, DLDataType to, Where where) {
    DLDataType from = getType(x).dtype;
    if (from.code == to.code && from.bits == to.bits)
      return x;
    if (from.bits == 16 && to.bits == 16)
      return convert(cast<float>(x, where), to, where);
    std::string name = from.bits < to.bits ? "arith.extf" : "arith.truncf";
    return op(from.code == kDLUInt ? "arith.uitofp" : name, {x},
              (to.code == kDLBfloat ? "type = bf" : "type = f") + std::to_string(to.bits), where);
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
