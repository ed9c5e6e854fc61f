/// @file
/// The operators `+`, `-`, `*` and `/` on the values of a sphere::Graph, each of which adds an op
/// to that graph. sphere.hpp includes this header.
///
/// Each side is a real or complex value, or a number. Two values must have the same precision, and
/// the same shape unless one is a scalar. A number takes the precision of the value beside it.

#pragma once

#include "sphere/clauses.hpp"

#include <source_location>

namespace sphere {
inline namespace v1 {

namespace detail {

inline sphere_location locate(std::source_location where) {
  return {where.file_name(), where.line(), where.column()};
}

inline std::vector<sphere_value> identify(sphere_graph *graph, const std::vector<Value> &operands,
                                          std::source_location where) {
  std::vector<sphere_value> ids;
  ids.reserve(operands.size());
  for (Value operand : operands) {
    if (operand.graph && operand.graph != graph)
      throw Error(std::string(where.file_name()) + ":" + std::to_string(where.line()) +
                  ": error: a value can be used only in the graph that returned it");
    ids.push_back(operand.id);
  }
  return ids;
}

inline Value addOp(sphere_graph *graph, const char *name, const std::vector<Value> &operands,
                   const char *attributes, std::source_location where) {
  std::vector<sphere_value> ids = identify(graph, operands, where);
  Value value{0, graph};
  check(sphere_graph_add_op(graph, name, ids.data(), ids.size(), attributes, locate(where),
                            &value.id));
  return value;
}

/// Adds a constant without axes that has the precision of `type`.
inline Value addScalar(sphere_graph *graph, std::complex<double> wide, bool isComplex,
                       DLDataType type, std::source_location where) {
  std::complex<float> single(wide);
  bool isWide = type.bits == (type.code == kDLComplex ? 128 : 64);
  DLTensor data = (isWide ? View(&wide, {}) : View(&single, {})).get();
  if (!isComplex)
    data.dtype = isWide ? kDataType<double> : kDataType<float>;
  Value value{0, graph};
  check(sphere_graph_add_constant(graph, &data, locate(where), &value.id));
  if (isComplex || type.bits != 16)
    return value;
  return addOp(graph, "arith.truncf", {value},
               type.code == kDLBfloat ? "type = bf16" : "type = f16", where);
}

// An operator cannot have a parameter for the place of its call. The conversions of its operands
// to the next two types record that place.

struct Number {
  Number(double real, std::source_location where = std::source_location::current())
      : number(real), isComplex(false), where(where) {}
  template <typename T>
  Number(std::complex<T> number, std::source_location where = std::source_location::current())
      : number(number), isComplex(true), where(where) {}

  [[nodiscard]] Value beside(Value other) const {
    sphere_tensor_info info{};
    check(sphere_graph_get_type(other.graph, other.id, &info));
    return addScalar(other.graph, number, isComplex, info.dtype, where);
  }

  std::complex<double> number;
  bool isComplex;
  std::source_location where;
};

struct Operand {
  Operand(Value value, std::source_location where = std::source_location::current())
      : value(value), where(where) {}

  Value value;
  std::source_location where;
};

inline Value combine(const char *name, Value a, Operand b) {
  return addOp(a.graph, name, {a, b.value}, "", b.where);
}
inline Value combine(const char *name, Value a, Number b) {
  return combine(name, a, {b.beside(a), b.where});
}
inline Value combine(const char *name, Number a, Value b) {
  return combine(name, a.beside(b), {b, a.where});
}

} // namespace detail

/// Adds two values.
inline Value operator+(Value a, detail::Operand b) { return combine("arith.addf", a, b); }
/// Adds a number to a value.
inline Value operator+(Value a, detail::Number b) { return combine("arith.addf", a, b); }
/// Adds a value to a number.
inline Value operator+(detail::Number a, Value b) { return combine("arith.addf", a, b); }

/// Subtracts one value from another.
inline Value operator-(Value a, detail::Operand b) { return combine("arith.subf", a, b); }
/// Subtracts a number from a value.
inline Value operator-(Value a, detail::Number b) { return combine("arith.subf", a, b); }
/// Subtracts a value from a number.
inline Value operator-(detail::Number a, Value b) { return combine("arith.subf", a, b); }

/// Multiplies two values.
inline Value operator*(Value a, detail::Operand b) { return combine("arith.mulf", a, b); }
/// Multiplies a value by a number.
inline Value operator*(Value a, detail::Number b) { return combine("arith.mulf", a, b); }
/// Multiplies a number by a value.
inline Value operator*(detail::Number a, Value b) { return combine("arith.mulf", a, b); }

/// Divides one value by another.
inline Value operator/(Value a, detail::Operand b) { return combine("arith.divf", a, b); }
/// Divides a value by a number.
inline Value operator/(Value a, detail::Number b) { return combine("arith.divf", a, b); }
/// Divides a number by a value.
inline Value operator/(detail::Number a, Value b) { return combine("arith.divf", a, b); }

/// Negates a value.
inline Value operator-(detail::Operand a) {
  return detail::addOp(a.value.graph, "arith.negf", {a.value}, "", a.where);
}

} // namespace v1
} // namespace sphere
