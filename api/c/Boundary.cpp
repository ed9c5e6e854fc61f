#include "api/c/Boundary.h"

using sphere::c::outOfMemory;
using sphere::runtime::TensorInfo;

namespace sphere::c {

DLDataType describeType(ElementType element, bool isComplex) {
  auto bits = uint8_t(8 * getBytes(element));
  if (isComplex)
    return {kDLComplex, uint8_t(2 * bits), 1};
  if (element == ElementType::Bool)
    return {kDLUInt, 1, 1};
  return {uint8_t(element == ElementType::BF16 ? kDLBfloat : kDLFloat), bits, 1};
}

TensorInfo readType(DLDataType dtype, int ndim, const int64_t *shape, const std::string &role) {
  bool isComplex = dtype.code == kDLComplex;
  constexpr std::array kElements{ElementType::F32, ElementType::F64, ElementType::BF16,
                                 ElementType::F16};
  const auto *element = std::ranges::find_if(kElements, [&](ElementType candidate) {
    DLDataType spelt = describeType(candidate, isComplex);
    return spelt.code == dtype.code && spelt.bits == dtype.bits;
  });
  if (element == kElements.end() || (isComplex && isNarrow(*element)) || dtype.lanes != 1)
    throw Error(role + " must hold f32 or f64, real or complex, or real bf16 or f16");
  if (ndim < 0)
    throw Error(role + " has a negative number of axes");
  std::span extents = requireList(shape, ndim, "a shape");
  TensorInfo type{"", *element, {extents.begin(), extents.end()}, {}, isComplex};
  if (isComplex)
    type.shape.push_back(2);
  return type;
}

void *getDenseData(const DLTensor &tensor, const TensorInfo &type, const std::string &role,
                   bool onDevice) {
  if (onDevice && !isOnDevice(tensor))
    throw Error(role + " is not in GPU memory, where all the tensors of a launch must be");
  if (!onDevice && tensor.device.device_type != kDLCPU && tensor.device.device_type != kDLCUDAHost)
    throw Error(role + " is not in CPU memory");
  if (std::ranges::count(type.shape, 0) > 0)
    return nullptr;
  int64_t stride = 1;
  for (int axis = tensor.ndim; tensor.strides && axis-- > 0; stride *= tensor.shape[axis])
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != stride)
      throw Error(role + " is not contiguous in row-major order");
  if (!tensor.data)
    throw Error(role + " has no data: its data pointer is NULL");
  char *data = static_cast<char *>(tensor.data) + tensor.byte_offset;
  if (reinterpret_cast<uintptr_t>(data) % (tensor.dtype.bits / (type.isComplex ? 16 : 8)) != 0)
    throw Error(role + " is not aligned to its element size");
  return data;
}

void *bindBuffer(const DLTensor &tensor, const TensorInfo &expected, const std::string &kind,
                 bool onDevice) {
  std::string role = kind + " '" + expected.name + "'";
  TensorInfo type = readType(tensor.dtype, tensor.ndim, tensor.shape, role);
  if (type.element != expected.element || type.shape != expected.shape ||
      type.isComplex != expected.isComplex)
    throw Error(role + " must be " + expected.getTypeName() + ", but is " + type.getTypeName());
  return getDenseData(tensor, type, role, onDevice);
}

std::vector<void *> bindBuffers(std::span<const DLTensor> tensors,
                                const std::vector<TensorInfo> &expected, const std::string &kind,
                                bool onDevice) {
  if (tensors.size() != expected.size())
    throw Error("the graph has " + std::to_string(expected.size()) + " " + kind + "s, but got " +
                std::to_string(tensors.size()));
  std::vector<void *> buffers(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i)
    buffers[i] = bindBuffer(tensors[i], expected[i], kind, onDevice);
  return buffers;
}

template <typename Visit>
static void forEachTensor(const std::vector<TensorInfo> &tensors, std::span<void *const> buffers,
                          Visit visit) {
  for (size_t i = 0; i < tensors.size(); ++i)
    visit(tensors[i], buffers[i]);
}

static bool overlaps(const void *start, size_t bytes, const TensorInfo &tensor, const void *data) {
  auto a = reinterpret_cast<uintptr_t>(start);
  auto b = reinterpret_cast<uintptr_t>(data);
  return a < b + tensor.getBytes() && b < a + bytes;
}

void checkOverlaps(const runtime::Signature &signature, std::span<void *const> inputs,
                   std::span<void *const> outputs) {
  forEachTensor(signature.outputs, outputs, [&](const TensorInfo &output, void *start) {
    auto check = [&](const TensorInfo &other, void *otherStart) {
      bool isUpdate =
          output.updates && &other == &signature.inputs[*output.updates] && start == otherStart;
      if (&other != &output && !isUpdate && overlaps(start, output.getBytes(), other, otherStart))
        throw Error("output '" + output.name + "' overlaps '" + other.name + "' in memory");
    };
    forEachTensor(signature.inputs, inputs, check);
    forEachTensor(signature.outputs, outputs, check);
  });
}

void checkOverlaps(const runtime::Signature &signature, std::span<void *const> inputs,
                   std::span<void *const> outputs, std::span<std::byte> workspace) {
  auto check = [&](const TensorInfo &tensor, void *data) {
    if (!workspace.empty() && overlaps(workspace.data(), workspace.size(), tensor, data))
      throw Error("the workspace overlaps '" + tensor.name + "' in memory");
  };
  forEachTensor(signature.inputs, inputs, check);
  forEachTensor(signature.outputs, outputs, check);
}

static const TensorInfo &getTensor(const std::vector<TensorInfo> &tensors, size_t index) {
  if (index >= tensors.size())
    throw Error("index " + std::to_string(index) +
                " is out of range; the number of such tensors is " +
                std::to_string(tensors.size()));
  return tensors[index];
}

sphere_tensor_info describe(const std::vector<TensorInfo> &tensors, size_t index) {
  const TensorInfo &tensor = getTensor(tensors, index);
  DLDataType dtype = describeType(tensor.element, tensor.isComplex);
  return {tensor.name.c_str(), dtype, int32_t(tensor.getHostShape().size()), tensor.shape.data()};
}

sphere_shard_info describeShard(const std::vector<TensorInfo> &tensors, size_t index) {
  const runtime::Shard &shard = getTensor(tensors, index).shard;
  return {shard.globalShape.data(), shard.offset.data(), shard.term, shard.terms, shard.replica};
}

} // namespace sphere::c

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
