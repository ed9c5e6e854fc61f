#include "api/c/Boundary.h"

using sphere::c::outOfMemory;
using sphere::runtime::TensorInfo;

namespace sphere::c {

TensorInfo readType(DLDataType dtype, int ndim, const int64_t *shape, const std::string &role) {
  bool isComplex = dtype.code == kDLComplex;
  int bits = isComplex ? dtype.bits / 2 : dtype.bits;
  if ((dtype.code != kDLFloat && !isComplex) || (bits != 32 && bits != 64) || dtype.lanes != 1)
    throw Error(role + " must hold f32 or f64, real or complex");
  if (ndim < 0)
    throw Error(role + " has a negative number of axes");
  std::span extents = requireList(shape, ndim, "a shape");
  TensorInfo type{"",
                  bits == 32 ? tables::Precision::Single : tables::Precision::Double,
                  {extents.begin(), extents.end()},
                  {},
                  isComplex};
  if (isComplex)
    type.shape.push_back(2);
  return type;
}

void *getDenseData(const DLTensor &tensor, const TensorInfo &type, const std::string &role,
                   bool onDevice) {
  if (onDevice && !isOnDevice(tensor))
    throw Error(role + " is not in GPU memory; the tensors of a run on a stream must all be there");
  if (!onDevice && tensor.device.device_type != kDLCPU && tensor.device.device_type != kDLCUDAHost)
    throw Error(role + " is not in CPU memory");
  if (std::ranges::count(type.shape, 0) > 0)
    return nullptr;
  int64_t stride = 1;
  for (int axis = tensor.ndim; tensor.strides && axis-- > 0; stride *= tensor.shape[axis])
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != stride)
      throw Error(role + " is not contiguous in row-major order");
  if (!tensor.data)
    throw Error(role + " has no data");
  char *data = static_cast<char *>(tensor.data) + tensor.byte_offset;
  if (reinterpret_cast<uintptr_t>(data) % (tensor.dtype.bits / (type.isComplex ? 16 : 8)) != 0)
    throw Error(role + " is not aligned to its element size");
  return data;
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
