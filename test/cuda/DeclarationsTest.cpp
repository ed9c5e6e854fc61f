// The runtime declares NVIDIA's functions and constants by hand. This holds them to the headers.

#include "runtime/cuda/Compiler.h"
#include "runtime/cuda/MathLibraries.h"
#include "runtime/cuda/Nccl.h"
#include "runtime/cuda/Solver.h"

#include <cublas_v2.h>
#include <cuda.h>
#include <cufftXt.h>
#include <cusolverDn.h>
#include <gtest/gtest.h>
#include <nccl.h>
#include <nvrtc.h>

using namespace sphere::runtime::cuda;

static_assert(Driver::kOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY &&
              Driver::kNotReady == CUDA_ERROR_NOT_READY);
static_assert(Driver::kMajorAttribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(Driver::kMinorAttribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(Driver::kClockAttribute == CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
static_assert(Driver::kMultiprocessorsAttribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(Driver::kMemoryClockAttribute == CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
static_assert(Driver::kBusWidthAttribute == CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
static_assert(Driver::kMostSharedMemory == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
static_assert(sizeof(Driver::PoolAccess) == sizeof(CUmemAccessDesc));
static_assert(Driver::kHasPoolsAttribute == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
static_assert(Driver::kNonBlockingStream == CU_STREAM_NON_BLOCKING &&
              Driver::kUntimedEvent == CU_EVENT_DISABLE_TIMING);
static_assert(Driver::kReleaseThreshold == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
static_assert(Driver::kRelaxedCapture == CU_STREAM_CAPTURE_MODE_RELAXED);
static_assert(sizeof(Driver::PoolProperties) == sizeof(CUmemPoolProps));
static_assert(Cufft::kTypes[0] == std::array<int, 3>{CUFFT_R2C, CUFFT_C2R, CUFFT_C2C});
static_assert(Cufft::kTypes[1] == std::array<int, 3>{CUFFT_D2Z, CUFFT_Z2D, CUFFT_Z2Z});
static_assert(Cufft::kForward == CUFFT_FORWARD && Cufft::kInverse == CUFFT_INVERSE);
static_assert(Cublas::kFloat == CUDA_R_32F && Cublas::kDouble == CUDA_R_64F && CUBLAS_OP_T == 1);
static_assert(Cublas::kHalf == CUDA_R_16F && Cublas::kBfloat == CUDA_R_16BF);
static_assert(Cublas::kFloatSums == CUBLAS_COMPUTE_32F &&
              Cublas::kFloatSumsOfTf32 == CUBLAS_COMPUTE_32F_FAST_TF32);
static_assert(Cublas::kExactReductions == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
static_assert(Cublas::kDoubleSums == CUBLAS_COMPUTE_64F &&
              Cublas::kDefaultAlgorithm == CUBLAS_GEMM_DEFAULT);
static_assert(Cusolver::kLower == CUBLAS_FILL_MODE_LOWER &&
              Cusolver::kWithVectors == CUSOLVER_EIG_MODE_VECTOR);
static_assert(Nccl::kInProgress == ncclInProgress && Nccl::kByte == ncclUint8 &&
              sizeof(Nccl::Id) == sizeof(ncclUniqueId));
static_assert(offsetof(Nccl::Config, blocking) == offsetof(ncclConfig_t, blocking));

namespace {

/// Integers, enumerators and pointers of one size are passed alike.
template <typename... Ours, typename... Theirs, typename OurResult, typename TheirResult>
void expectSameParameters(OurResult (*)(Ours...), TheirResult (*)(Theirs...)) {
  // NOLINTBEGIN(bugprone-sizeof-expression)
  EXPECT_EQ((std::vector{sizeof(OurResult), sizeof(Ours)...}),
            (std::vector{sizeof(TheirResult), sizeof(Theirs)...}));
  // NOLINTEND(bugprone-sizeof-expression)
}

// The headers turn a name into that of its latest version.
#define SPELL(symbol) #symbol
#define EXPECT_DECLARES(member, symbol)                                                            \
  EXPECT_STREQ(library.member.name, SPELL(symbol));                                                \
  expectSameParameters(library.member.call, static_cast<decltype(&(symbol))>(nullptr))

struct Declarations : testing::Test {
  Declarations() { setenv("SPHERE_CUDA_LIBRARY_PATH", SPHERE_STAND_INS, 1); }
};

TEST_F(Declarations, OfDriver) {
  const Driver &library = Driver::get();
  EXPECT_DECLARES(init, cuInit);
  EXPECT_DECLARES(getVersion, cuDriverGetVersion);
  EXPECT_DECLARES(getErrorString, cuGetErrorString);
  EXPECT_DECLARES(countDevices, cuDeviceGetCount);
  EXPECT_DECLARES(getDevice, cuDeviceGet);
  EXPECT_DECLARES(getName, cuDeviceGetName);
  EXPECT_DECLARES(getUuid, cuDeviceGetUuid);
  EXPECT_DECLARES(getAttribute, cuDeviceGetAttribute);
  EXPECT_DECLARES(retainPrimaryContext, cuDevicePrimaryCtxRetain);
  EXPECT_DECLARES(getCurrentContext, cuCtxGetCurrent);
  EXPECT_DECLARES(pushContext, cuCtxPushCurrent);
  EXPECT_DECLARES(popContext, cuCtxPopCurrent);
  EXPECT_DECLARES(getContextDevice, cuCtxGetDevice);
  EXPECT_DECLARES(getContextId, cuCtxGetId);
  EXPECT_DECLARES(getPriorityRange, cuCtxGetStreamPriorityRange);
  EXPECT_DECLARES(getMemory, cuMemGetInfo);
  EXPECT_DECLARES(allocate, cuMemAlloc);
  EXPECT_DECLARES(free, cuMemFree);
  EXPECT_DECLARES(allocatePinned, cuMemAllocHost);
  EXPECT_DECLARES(freePinned, cuMemFreeHost);
  EXPECT_DECLARES(createPool, cuMemPoolCreate);
  EXPECT_DECLARES(setPoolAttribute, cuMemPoolSetAttribute);
  EXPECT_DECLARES(setPoolAccess, cuMemPoolSetAccess);
  EXPECT_DECLARES(canAccessPeer, cuDeviceCanAccessPeer);
  EXPECT_DECLARES(trimPool, cuMemPoolTrimTo);
  EXPECT_DECLARES(allocateOnStream, cuMemAllocFromPoolAsync);
  EXPECT_DECLARES(freeOnStream, cuMemFreeAsync);
  EXPECT_DECLARES(copyToDevice, cuMemcpyHtoDAsync);
  EXPECT_DECLARES(copyToHost, cuMemcpyDtoHAsync);
  EXPECT_DECLARES(copyOnDevice, cuMemcpyDtoDAsync);
  EXPECT_DECLARES(createStream, cuStreamCreateWithPriority);
  EXPECT_DECLARES(destroyStream, cuStreamDestroy);
  EXPECT_DECLARES(getStreamContext, cuStreamGetCtx);
  EXPECT_DECLARES(queryStream, cuStreamQuery);
  EXPECT_DECLARES(synchroniseStream, cuStreamSynchronize);
  EXPECT_DECLARES(waitForEvent, cuStreamWaitEvent);
  EXPECT_DECLARES(getCaptureStatus, cuStreamIsCapturing);
  EXPECT_DECLARES(exchangeCaptureMode, cuThreadExchangeStreamCaptureMode);
  EXPECT_DECLARES(createEvent, cuEventCreate);
  EXPECT_DECLARES(destroyEvent, cuEventDestroy);
  EXPECT_DECLARES(recordEvent, cuEventRecord);
  // The name of CUDA 12.0: the second version has the same parameters.
  expectSameParameters(library.getMilliseconds.call,
                       static_cast<decltype(&cuEventElapsedTime)>(nullptr));
  EXPECT_DECLARES(loadModule, cuModuleLoadData);
  EXPECT_DECLARES(unloadModule, cuModuleUnload);
  EXPECT_DECLARES(getFunction, cuModuleGetFunction);
  EXPECT_DECLARES(setFunctionAttribute, cuFuncSetAttribute);
  EXPECT_DECLARES(launch, cuLaunchKernel);
}

TEST_F(Declarations, OfNvrtc) {
  const Nvrtc &library = Nvrtc::get();
  EXPECT_DECLARES(getVersion, nvrtcVersion);
  EXPECT_DECLARES(getErrorString, nvrtcGetErrorString);
  EXPECT_DECLARES(countArchitectures, nvrtcGetNumSupportedArchs);
  EXPECT_DECLARES(getArchitectures, nvrtcGetSupportedArchs);
  EXPECT_DECLARES(createProgram, nvrtcCreateProgram);
  EXPECT_DECLARES(destroyProgram, nvrtcDestroyProgram);
  EXPECT_DECLARES(compileProgram, nvrtcCompileProgram);
  EXPECT_DECLARES(getLogSize, nvrtcGetProgramLogSize);
  EXPECT_DECLARES(getLog, nvrtcGetProgramLog);
  EXPECT_DECLARES(getPtxSize, nvrtcGetPTXSize);
  EXPECT_DECLARES(getPtx, nvrtcGetPTX);
  EXPECT_DECLARES(getCubinSize, nvrtcGetCUBINSize);
  EXPECT_DECLARES(getCubin, nvrtcGetCUBIN);
}

TEST_F(Declarations, OfCufft) {
  const Cufft &library = Cufft::get();
  EXPECT_DECLARES(create, cufftCreate);
  EXPECT_DECLARES(destroy, cufftDestroy);
  EXPECT_DECLARES(setAutoAllocation, cufftSetAutoAllocation);
  EXPECT_DECLARES(makePlan, cufftMakePlanMany64);
  EXPECT_DECLARES(setStream, cufftSetStream);
  EXPECT_DECLARES(setWorkArea, cufftSetWorkArea);
  EXPECT_DECLARES(execute, cufftXtExec);
}

TEST_F(Declarations, OfCublas) {
  const Cublas &library = Cublas::get();
  EXPECT_DECLARES(create, cublasCreate);
  EXPECT_DECLARES(getStatusString, cublasGetStatusString);
  EXPECT_DECLARES(setStream, cublasSetStream);
  EXPECT_DECLARES(setMathMode, cublasSetMathMode);
  EXPECT_DECLARES(setWorkspace, cublasSetWorkspace);
  // The header overloads it, for C++ callers of an older form.
  using Multiply =
      cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                         const void *, const void *, cudaDataType, int, long long, const void *,
                         cudaDataType, int, long long, const void *, void *, cudaDataType, int,
                         long long, int, cublasComputeType_t, cublasGemmAlgo_t);
  expectSameParameters(library.multiply.call, decltype(Multiply(cublasGemmStridedBatchedEx))());
}

TEST_F(Declarations, OfCusolver) {
  const Cusolver &library = Cusolver::get();
  EXPECT_DECLARES(create, cusolverDnCreate);
  EXPECT_DECLARES(setStream, cusolverDnSetStream);
  EXPECT_DECLARES(countWorkToFactorise, cusolverDnDpotrf_bufferSize);
  EXPECT_DECLARES(factorise, cusolverDnDpotrf);
  EXPECT_DECLARES(countWorkToInvert, cusolverDnDpotri_bufferSize);
  EXPECT_DECLARES(invertFactorised, cusolverDnDpotri);
  EXPECT_DECLARES(countWorkForEigenvectors, cusolverDnDsyevd_bufferSize);
  EXPECT_DECLARES(findEigenvectors, cusolverDnDsyevd);
}

TEST_F(Declarations, OfNccl) {
  const Nccl &library = Nccl::get();
  EXPECT_DECLARES(getVersion, ncclGetVersion);
  EXPECT_DECLARES(getErrorString, ncclGetErrorString);
  EXPECT_DECLARES(getLastError, ncclGetLastError);
  EXPECT_DECLARES(getUniqueId, ncclGetUniqueId);
  EXPECT_DECLARES(initRank, ncclCommInitRankConfig);
  EXPECT_DECLARES(split, ncclCommSplit);
  EXPECT_DECLARES(getSize, ncclCommCount);
  EXPECT_DECLARES(getRank, ncclCommUserRank);
  EXPECT_DECLARES(getDevice, ncclCommCuDevice);
  EXPECT_DECLARES(getAsyncError, ncclCommGetAsyncError);
  EXPECT_DECLARES(finalise, ncclCommFinalize);
  EXPECT_DECLARES(destroy, ncclCommDestroy);
  EXPECT_DECLARES(abort, ncclCommAbort);
  EXPECT_DECLARES(startGroup, ncclGroupStart);
  EXPECT_DECLARES(endGroup, ncclGroupEnd);
  EXPECT_DECLARES(send, ncclSend);
  EXPECT_DECLARES(receive, ncclRecv);
}

} // namespace
