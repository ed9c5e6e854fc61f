// The C interface: it checks what the host passes, and lets no exception out.

#include "api/GraphBuilder.h"
#include "api/Program.h"
#include "runtime/Error.h"
#include "sphere/sphere.h"

using namespace sphere;
using runtime::TensorInfo;

struct sphere_error {
  std::string message;
};

struct sphere_program {
  std::unique_ptr<Program> program;
  std::string explanation;
};

struct sphere_graph {
  GraphBuilder builder;
  std::string text;
};

namespace {

/// Stands in when there is no memory for an error either. It has no message and is never deleted.
sphere_error outOfMemory;

template <typename Body> sphere_error *guard(Body body) noexcept {
  try {
    try {
      body();
      return nullptr;
    } catch (const std::bad_alloc &) {
      return &outOfMemory;
    } catch (const std::exception &error) {
      return new sphere_error{error.what()};
    }
  } catch (...) {
    return &outOfMemory;
  }
}

template <typename T> T &require(T *pointer, const char *name) {
  if (!pointer)
    throw Error(std::string(name) + " is NULL");
  return *pointer;
}

template <typename T> std::span<T> requireList(T *pointer, size_t count, const char *name) {
  return count == 0 ? std::span<T>() : std::span(&require(pointer, name), count);
}

TensorInfo readType(DLDataType dtype, int ndim, const int64_t *shape, const std::string &role) {
  if (dtype.code != kDLFloat || (dtype.bits != 32 && dtype.bits != 64) || dtype.lanes != 1)
    throw Error(role + " must hold f32 or f64");
  if (ndim < 0)
    throw Error(role + " has a negative number of axes");
  std::span extents = requireList(shape, ndim, "a shape");
  return {"",
          dtype.bits == 32 ? tables::Precision::Single : tables::Precision::Double,
          {extents.begin(), extents.end()}};
}

/// The data of a tensor of type `type`, if kernels can use it as it lies.
void *getDenseData(const DLTensor &tensor, const TensorInfo &type, const std::string &role) {
  if (tensor.device.device_type != kDLCPU && tensor.device.device_type != kDLCUDAHost)
    throw Error(role + " is not in CPU memory");
  if (llvm::is_contained(type.shape, 0))
    return nullptr;
  int64_t stride = 1;
  for (int axis = tensor.ndim; tensor.strides && axis-- > 0; stride *= tensor.shape[axis])
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != stride)
      throw Error(role + " is not contiguous in row-major order");
  if (!tensor.data)
    throw Error(role + " has no data");
  char *data = static_cast<char *>(tensor.data) + tensor.byte_offset;
  if (reinterpret_cast<uintptr_t>(data) % (tensor.dtype.bits / 8) != 0)
    throw Error(role + " is not aligned to its element size");
  return data;
}

std::vector<void *> bindBuffers(std::span<const DLTensor> tensors,
                                const std::vector<TensorInfo> &expected, const std::string &kind) {
  if (tensors.size() != expected.size())
    throw Error("the graph has " + std::to_string(expected.size()) + " " + kind + "s, but got " +
                std::to_string(tensors.size()));
  std::vector<void *> buffers;
  for (auto [tensor, info] : llvm::zip(tensors, expected)) {
    std::string role = kind + " '" + info.name + "'";
    TensorInfo type = readType(tensor.dtype, tensor.ndim, tensor.shape, role);
    if (type.precision != info.precision || type.shape != info.shape)
      throw Error(role + " must be " + info.getTypeName() + ", but is " + type.getTypeName());
    buffers.push_back(getDenseData(tensor, type, role));
  }
  return buffers;
}

void checkOverlaps(const runtime::Signature &signature, std::span<void *const> inputs,
                   std::span<void *const> outputs) {
  for (auto [output, start] : llvm::zip(signature.outputs, outputs)) {
    auto check = [&](const TensorInfo &other, void *otherStart) {
      auto a = reinterpret_cast<uintptr_t>(start);
      auto b = reinterpret_cast<uintptr_t>(otherStart);
      if (&other != &output && a < b + other.getBytes() && b < a + output.getBytes())
        throw Error("output '" + output.name + "' overlaps '" + other.name + "' in memory");
    };
    for (auto [other, otherStart] : llvm::zip(signature.inputs, inputs))
      check(other, otherStart);
    for (auto [other, otherStart] : llvm::zip(signature.outputs, outputs))
      check(other, otherStart);
  }
}

sphere_tensor_info describe(const std::vector<TensorInfo> &tensors, size_t index) {
  if (index >= tensors.size())
    throw Error("index " + std::to_string(index) + " is out of range");
  const TensorInfo &tensor = tensors[index];
  uint8_t bits = tensor.precision == tables::Precision::Single ? 32 : 64;
  return {
      tensor.name.c_str(), {kDLFloat, bits, 1}, int32_t(tensor.shape.size()), tensor.shape.data()};
}

mlir::Location toLocation(GraphBuilder &builder, sphere_location location) {
  if (!location.file)
    return mlir::UnknownLoc::get(builder.getContext());
  return mlir::FileLineColLoc::get(builder.getContext(), location.file, location.line,
                                   location.column);
}

} // namespace

const char *sphere_version() { return SPHERE_VERSION; }

const char *sphere_error_message(const sphere_error *error) {
  if (error == &outOfMemory)
    return "out of memory";
  return error ? error->message.c_str() : "";
}

void sphere_error_destroy(sphere_error *error) {
  if (error != &outOfMemory)
    delete error;
}

sphere_error *sphere_compile(const char *source, size_t length, const char *source_name,
                             const char *const *options, sphere_program **program) {
  return guard([&] {
    sphere_program *&result = require(program, "program");
    CompileOptions parsed;
    for (; options && *options; ++options) {
      auto [key, value] = llvm::StringRef(*options).split('=');
      parsed.set(key.str(), value.str());
    }
    auto compiled = Program::plan({requireList(source, length, "source").data(), length},
                                  source_name ? source_name : "<graph>", parsed);
    std::string explanation = compiled->explain();
    if (std::string problem = compiled->load().cacheProblem; !problem.empty())
      explanation += "kernels are not cached: " + problem + "\n";
    result = new sphere_program{std::move(compiled), std::move(explanation)};
  });
}

void sphere_program_destroy(sphere_program *program) { delete program; }

size_t sphere_program_input_count(const sphere_program *program) {
  return program ? program->program->getSignature().inputs.size() : 0;
}

size_t sphere_program_output_count(const sphere_program *program) {
  return program ? program->program->getSignature().outputs.size() : 0;
}

sphere_error *sphere_program_input(const sphere_program *program, size_t index,
                                   sphere_tensor_info *info) {
  return guard([&] {
    require(info, "info") =
        describe(require(program, "program").program->getSignature().inputs, index);
  });
}

sphere_error *sphere_program_output(const sphere_program *program, size_t index,
                                    sphere_tensor_info *info) {
  return guard([&] {
    require(info, "info") =
        describe(require(program, "program").program->getSignature().outputs, index);
  });
}

const char *sphere_program_explain(const sphere_program *program) {
  return program ? program->explanation.c_str() : "";
}

sphere_error *sphere_program_run(sphere_program *program, const DLTensor *inputs,
                                 size_t input_count, const DLTensor *outputs, size_t output_count) {
  return guard([&] {
    Program &compiled = *require(program, "program").program;
    const runtime::Signature &signature = compiled.getSignature();
    auto from = bindBuffers(requireList(inputs, input_count, "inputs"), signature.inputs, "input");
    auto to =
        bindBuffers(requireList(outputs, output_count, "outputs"), signature.outputs, "output");
    checkOverlaps(signature, from, to);
    compiled.run(from, to);
  });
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

sphere_error *sphere_graph_add_output(sphere_graph *graph, const char *name, sphere_value value,
                                      sphere_location location) {
  return guard([&] {
    GraphBuilder &builder = require(graph, "graph").builder;
    builder.addOutput(&require(name, "name"), value, toLocation(builder, location));
  });
}

sphere_error *sphere_graph_get_type(const sphere_graph *graph, sphere_value value,
                                    sphere_tensor_info *info) {
  return guard([&] {
    mlir::Value tensor = require(graph, "graph").builder.getValue(value);
    mlir::Type element = getElementType(tensor);
    DLDataType dtype{uint8_t(element.isInteger() ? kDLUInt : kDLFloat),
                     uint8_t(element.getIntOrFloatBitWidth()), 1};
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
