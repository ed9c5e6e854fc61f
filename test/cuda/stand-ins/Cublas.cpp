// cuBLAS' batched product, by its definition on column-major matrices.

#include "test/cuda/stand-ins/Device.h"

#pragma GCC visibility push(default)
#include <cublas_v2.h>
#pragma GCC visibility pop

#include <bit>

using namespace stand_in;
using sphere::ElementType;

struct cublasContext {
  CUcontext context;
  CUstream stream = nullptr;
  bool hasWorkspace = false;
};

namespace {

struct Matrices {
  Matrices(const void *data, bool isTransposed, int rows, int columns, int line, long long stride,
           int batches, size_t bytes)
      : data(data), rowStep(isTransposed ? line : 1), columnStep(isTransposed ? 1 : line),
        stride(stride),
        count((batches - 1) * stride + (rows - 1) * rowStep + (columns - 1) * columnStep + 1) {
    require(line >= (isTransposed ? columns : rows), "a leading dimension is too small");
    checkDeviceMemory(data, count * bytes, bytes);
  }

  [[nodiscard]] size_t locate(int batch, int row, int column) const {
    return batch * stride + row * rowStep + column * columnStep;
  }

  const void *data;
  long long rowStep, columnStep, stride, count;
};

cublasStatus_t withHandle(cublasHandle_t handle, const std::function<void()> &body,
                          std::source_location caller = std::source_location::current()) {
  return cublasStatus_t(enter(
      [&] {
        require(handle->context == getContext(), "the handle is of another context");
        body();
      },
      CUBLAS_STATUS_INVALID_VALUE, caller));
}

double roundFactor(double value, cublasComputeType_t sums) {
  int dropped = sums == CUBLAS_COMPUTE_32F_FAST_TF32   ? 13
                : sums == CUBLAS_COMPUTE_32F_FAST_16BF ? 16
                                                       : 0;
  if (dropped == 0)
    return value;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(float(value)) + (1U << dropped >> 1)) >>
                              dropped << dropped);
}

} // namespace

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  return cublasStatus_t(enter(
      [&] {
        checkNotCapturing();
        *handle = new cublasContext{getContext()};
      },
      CUBLAS_STATUS_NOT_INITIALIZED));
}

const char *cublasGetStatusString(cublasStatus_t) { return "refused by the stand-in"; }

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  return withHandle(handle, [&] { *handle = {handle->context, stream}; });
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *work, size_t bytes) {
  return withHandle(handle, [&] {
    checkDeviceMemory(work, bytes, 256);
    handle->hasWorkspace = true;
  });
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t opA,
                                          cublasOperation_t opB, int m, int n, int k,
                                          const void *alpha, const void *dataA, cudaDataType typeA,
                                          int lineA, long long strideA, const void *dataB,
                                          cudaDataType typeB, int lineB, long long strideB,
                                          const void *beta, void *dataC, cudaDataType type,
                                          int lineC, long long strideC, int batches,
                                          cublasComputeType_t sums, cublasGemmAlgo_t algorithm) {
  return withHandle(handle, [&] {
    ElementType element = type == CUDA_R_64F ? ElementType::F64 : ElementType::F32;
    auto readScale = [&](const void *scale) {
      return withFloatType(element,
                           [&]<typename T>(T) { return double(*static_cast<const T *>(scale)); });
    };
    require(typeA == type && typeB == type && (type == CUDA_R_64F || type == CUDA_R_32F) &&
                (type == CUDA_R_64F) == (sums == CUBLAS_COMPUTE_64F),
            "the types do not go together");
    require(handle->hasWorkspace, "streams that share a handle each need a workspace");
    require(readScale(alpha) == 1 && readScale(beta) == 0 && algorithm == CUBLAS_GEMM_DEFAULT,
            "the stand-in lacks that");
    size_t bytes = getBytes(element);
    Matrices a(dataA, opA == CUBLAS_OP_T, m, k, lineA, strideA, batches, bytes);
    Matrices b(dataB, opB == CUBLAS_OP_T, k, n, lineB, strideB, batches, bytes);
    Matrices c(dataC, false, m, n, lineC, strideC, batches, bytes);
    require(c.count == 1LL * batches * m * n, "the results overlap or have gaps");
    getStream(handle->stream).add([=] {
      std::vector<double> x = device::readNumbers(a.data, a.count, element);
      std::vector<double> y = device::readNumbers(b.data, b.count, element);
      std::vector<double> z(c.count);
      for (int batch = 0; batch < batches; ++batch)
        for (int j = 0; j < n; ++j)
          for (int i = 0; i < m; ++i)
            for (int l = 0; l < k; ++l)
              z[c.locate(batch, i, j)] += roundFactor(x[a.locate(batch, i, l)], sums) *
                                          roundFactor(y[b.locate(batch, l, j)], sums);
      device::writeNumbers(c.data, z, element);
      return true;
    });
  });
}
