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
  bool sumsExactly = false;
};

namespace {

struct Matrices {
  Matrices(const void *data, cudaDataType type, bool isTransposed, int rows, int columns, int line,
           long long stride, int batches)
      : data(data), element(convert(type)), rowStep(isTransposed ? line : 1),
        columnStep(isTransposed ? 1 : line), stride(stride),
        count((batches - 1) * stride + (rows - 1) * rowStep + (columns - 1) * columnStep + 1) {
    int contiguous = isTransposed ? columns : rows;
    require(line >= contiguous, "a leading dimension is too small");
    int64_t bytes = getBytes(element);
    checkDeviceMemory(data, count * bytes, bytes);
    isAligned = ((contiguous | line | stride) * bytes | std::bit_cast<int64_t>(data)) % 16 == 0;
  }

  [[nodiscard]] size_t locate(int batch, int row, int column) const {
    return batch * stride + row * rowStep + column * columnStep;
  }
  [[nodiscard]] std::vector<double> read() const {
    return device::readNumbers(data, count, element);
  }

  static ElementType convert(cudaDataType type) {
    return std::map<cudaDataType, ElementType>{{CUDA_R_32F, ElementType::F32},
                                               {CUDA_R_64F, ElementType::F64},
                                               {CUDA_R_16BF, ElementType::BF16},
                                               {CUDA_R_16F, ElementType::F16}}
        .at(type);
  }

  const void *data;
  ElementType element;
  long long rowStep, columnStep, stride, count;
  bool isAligned;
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
  constexpr int kDropped = 13;
  if (sums != CUBLAS_COMPUTE_32F_FAST_TF32)
    return value;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(float(value)) + (1U << kDropped >> 1)) >>
                              kDropped << kDropped);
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
  return withHandle(handle,
                    [&] { *handle = {handle->context, stream, false, handle->sumsExactly}; });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  return withHandle(handle, [&] {
    handle->sumsExactly = mode == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
  });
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
    bool isNarrow = typeA == CUDA_R_16BF || typeA == CUDA_R_16F;
    require(typeA == typeB && (type == typeA || (isNarrow && type == CUDA_R_32F)) &&
                (sums == (type == CUDA_R_64F ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F) ||
                 (sums == CUBLAS_COMPUTE_32F_FAST_TF32 && typeA == CUDA_R_32F)),
            "the types do not go together");
    require(typeA != CUDA_R_16BF || getSetting("ARCHITECTURE", 90) >= 80, "the GPU has no bf16");
    require(handle->sumsExactly || !isNarrow || type != typeA, "the sum may be rounded in parts");
    require(handle->hasWorkspace, "streams that share a handle each need a workspace");
    auto readScale = [&](const void *scale) {
      return type == CUDA_R_64F ? *static_cast<const double *>(scale)
                                : *static_cast<const float *>(scale);
    };
    require(readScale(alpha) == 1 && readScale(beta) == 0 && algorithm == CUBLAS_GEMM_DEFAULT,
            "the stand-in lacks that");
    Matrices a(dataA, typeA, opA == CUBLAS_OP_T, m, k, lineA, strideA, batches);
    Matrices b(dataB, typeB, opB == CUBLAS_OP_T, k, n, lineB, strideB, batches);
    Matrices c(dataC, type, false, m, n, lineC, strideC, batches);
    require(batches == 1 || strideC >= 1LL * lineC * n, "the results overlap");
    // The real library would take them, but on kernels that are several times slower.
    require((a.isAligned && b.isAligned && c.isAligned) ||
                (!isNarrow && sums != CUBLAS_COMPUTE_32F_FAST_TF32),
            "the fast kernels for tensor cores need rows that start on 16 bytes");
    getStream(handle->stream).add([=] {
      if (countsTraffic())
        return true;
      std::vector<double> x = a.read();
      std::vector<double> y = b.read();
      for (std::vector<double> *factors : {&x, &y})
        for (double &factor : *factors)
          factor = roundFactor(factor, sums);
      std::vector<double> z = c.read();
      for (int batch = 0; batch < batches; ++batch) {
        for (int i = 0; i < m * n; ++i) {
          double &sum = z[c.locate(batch, i % m, i / m)] = 0;
          for (int l = 0; l < k; ++l)
            sum += x[a.locate(batch, i % m, l)] * y[b.locate(batch, l, i / m)];
        }
      }
      device::writeNumbers(c.data, z, c.element);
      return true;
    });
  });
}
