#include "dialect/analysis/Graph.h"
#include "api/c/Boundary.h"
#include "driver/GraphBuilder.h"

using namespace sphere;
using namespace sphere::c;
using runtime::TensorInfo;

struct sphere_graph {
  GraphBuilder builder;
  std::string text;
};

static mlir::Location toLocation(GraphBuilder &builder, sphere_location location) {
  if (!location.file)
    return mlir::UnknownLoc::get(builder.getContext());
  return mlir::FileLineColLoc::get(builder.getContext(), location.file, location.line,
                                   location.column);
}

static llvm::ArrayRef<int64_t> requireValues(const sphere_value *values, size_t count,
                                             const char *name) {
  return {requireList(values, count, name).data(), count};
}

sphere_error *sphere_graph_create(sphere_graph **graph) {
  return guard([&] {
    sphere_graph *&result = require(graph, "graph");
    result = new sphere_graph;
  });
}

void sphere_graph_destroy(sphere_graph *graph) { delete graph; }

sphere_error *sphere_graph_add_input(sphere_graph *graph, const sphere_tensor_info *info,
                                     sphere_location location, sphere_value *value) {
  return guard([&] {
    GraphBuilder &builder = require(graph, "graph").builder;
    sphere_value &result = require(value, "value");
    const char *name = &require(require(info, "info").name, "the name");
    result = builder.addInput(name, readType(info->dtype, info->ndim, info->shape, "an input"),
                              toLocation(builder, location));
  });
}

sphere_error *sphere_graph_add_constant(sphere_graph *graph, const DLTensor *data,
                                        sphere_location location, sphere_value *value) {
  return guard([&] {
    GraphBuilder &builder = require(graph, "graph").builder;
    sphere_value &result = require(value, "value");
    const DLTensor &tensor = require(data, "data");
    TensorInfo type = readType(tensor.dtype, tensor.ndim, tensor.shape, "a constant");
    result = builder.addConstant(type, getDenseData(tensor, type, "a constant"),
                                 toLocation(builder, location));
  });
}

sphere_error *sphere_graph_add_op(sphere_graph *graph, const char *name,
                                  const sphere_value *operands, size_t operand_count,
                                  const char *attributes, sphere_location location,
                                  sphere_value *value) {
  return guard([&] {
    GraphBuilder &builder = require(graph, "graph").builder;
    sphere_value &result = require(value, "value");
    std::span list = requireList(operands, operand_count, "operands");
    result = builder.addOp(&require(name, "name"), {list.data(), list.size()},
                           attributes ? attributes : "", toLocation(builder, location));
  });
}

sphere_error *sphere_graph_add_call(sphere_graph *graph, sphere_graph *callee,
                                    const sphere_value *operands, size_t operand_count,
                                    sphere_location location, sphere_value *results,
                                    size_t result_count) {
  return guard([&] {
    GraphBuilder &builder = require(graph, "graph").builder;
    GraphBuilder &called = require(callee, "callee").builder;
    if (result_count != called.countOutputs())
      throw Error("the graph that is called has " + std::to_string(called.countOutputs()) +
                  " outputs, but result_count is " + std::to_string(result_count));
    requireList(results, result_count, "results");
    llvm::copy(builder.addCall(called, requireValues(operands, operand_count, "operands"),
                               toLocation(builder, location)),
               results);
  });
}

size_t sphere_graph_output_count(const sphere_graph *graph) {
  return graph ? graph->builder.countOutputs() : 0;
}

sphere_error *sphere_graph_begin_loop(sphere_graph *graph, int64_t trips, const sphere_value *state,
                                      size_t state_count, const sphere_value *stacks,
                                      size_t stack_count, sphere_location location,
                                      sphere_value *arguments) {
  return guard([&] {
    GraphBuilder &builder = require(graph, "graph").builder;
    requireList(arguments, state_count + stack_count, "arguments");
    llvm::copy(builder.beginLoop(trips, requireValues(state, state_count, "state"),
                                 requireValues(stacks, stack_count, "stacks"),
                                 toLocation(builder, location)),
               arguments);
  });
}

sphere_error *sphere_graph_end_loop(sphere_graph *graph, const sphere_value *yielded, size_t count,
                                    sphere_location location, sphere_value *results) {
  return guard([&] {
    GraphBuilder &builder = require(graph, "graph").builder;
    requireList(results, count, "results");
    llvm::copy(
        builder.endLoop(requireValues(yielded, count, "yielded"), toLocation(builder, location)),
        results);
  });
}

sphere_error *sphere_graph_cancel_loop(sphere_graph *graph) {
  return guard([&] { require(graph, "graph").builder.cancelLoop(); });
}

sphere_error *sphere_graph_add_output(sphere_graph *graph, const char *name, sphere_value value,
                                      sphere_location location) {
  return guard([&] {
    GraphBuilder &builder = require(graph, "graph").builder;
    builder.addOutput(&require(name, "name"), value, toLocation(builder, location));
  });
}

sphere_error *sphere_graph_set_mesh(sphere_graph *graph, const char *axes,
                                    sphere_location location) {
  return guard([&] {
    GraphBuilder &builder = require(graph, "graph").builder;
    builder.setMesh(&require(axes, "axes"), toLocation(builder, location));
  });
}

sphere_error *sphere_graph_shard_input(sphere_graph *graph, const char *name, const char *sharding,
                                       sphere_location location) {
  return guard([&] {
    GraphBuilder &builder = require(graph, "graph").builder;
    builder.shardInput(&require(name, "name"), &require(sharding, "sharding"),
                       toLocation(builder, location));
  });
}

sphere_error *sphere_graph_shard_output(sphere_graph *graph, const char *name, const char *sharding,
                                        sphere_location location) {
  return guard([&] {
    GraphBuilder &builder = require(graph, "graph").builder;
    builder.shardOutput(&require(name, "name"), &require(sharding, "sharding"),
                        toLocation(builder, location));
  });
}

sphere_error *sphere_graph_get_type(const sphere_graph *graph, sphere_value value,
                                    sphere_tensor_info *info) {
  return guard([&] {
    mlir::Value tensor = require(graph, "graph").builder.getValue(value);
    DLDataType dtype = describeType(toElementType(getRealType(tensor)), isComplex(tensor));
    require(info, "info") = {"", dtype, int32_t(getRank(tensor)), getShape(tensor).data()};
  });
}

sphere_error *sphere_graph_print(sphere_graph *graph, const char **text) {
  return guard([&] {
    const char *&result = require(text, "text");
    std::string printed = require(graph, "graph").builder.print();
    result = (graph->text = std::move(printed)).c_str();
  });
}
