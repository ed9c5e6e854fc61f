// The part of CUDA's driver API that the runtime uses. Device addresses are pointers.

#pragma once

#include "runtime/cuda/Library.h"

#include <array>
#include <cstdint>

namespace sphere::runtime::cuda {

using Handle = void *;

class Driver final : public Library {
public:
  /// Loads and starts the driver. Throws Error, with the remedy.
  static const Driver &get();
  /// Null if `get` throws.
  static const Driver *find();

  static constexpr int kOutOfMemory = 2;
  static constexpr int kNotReady = 600;
  static constexpr int kClockAttribute = 13;
  static constexpr int kMultiprocessorsAttribute = 16;
  static constexpr int kMemoryClockAttribute = 36;
  static constexpr int kBusWidthAttribute = 37;
  static constexpr int kMajorAttribute = 75;
  static constexpr int kMinorAttribute = 76;
  static constexpr int kHasPoolsAttribute = 115;
  static constexpr int kMostSharedMemory = 8;
  static constexpr unsigned kNonBlockingStream = 1;
  static constexpr unsigned kUntimedEvent = 2;
  static constexpr int kReleaseThreshold = 4;
  static constexpr int kRelaxedCapture = 2;
  /// The handles up to this are the default streams, of whichever context is current.
  static constexpr uintptr_t kLastDefaultStream = 2;
  static constexpr uintptr_t kParameterBuffer = 1;
  static constexpr uintptr_t kParameterBytes = 2;

  struct PoolProperties {
    int allocationType = 1;
    int handleTypes = 0;
    int locationType = 1;
    int device;
    std::array<uint64_t, 9> reserved{};
  };

  /// Lets a GPU read and write a pool.
  struct PoolAccess {
    int locationType = 1;
    int device;
    int flags = 3;
  };

  [[nodiscard]] int readAttribute(int attribute, int device) const {
    int value = 0;
    getAttribute(&value, attribute, device);
    return value;
  }

  /// Returns 90 for sm_90.
  [[nodiscard]] int readArchitecture(int device) const {
    return 10 * readAttribute(kMajorAttribute, device) + readAttribute(kMinorAttribute, device);
  }

  /// For example 12080 for 12.8.
  int version = 0;

  Function<int(unsigned)> init{this, "cuInit"};
  Function<int(int *)> getVersion{this, "cuDriverGetVersion"};
  Function<int(int, const char **)> getErrorString{this, "cuGetErrorString"};
  Function<int(int *)> countDevices{this, "cuDeviceGetCount"};
  Function<int(int *, int)> getDevice{this, "cuDeviceGet"};
  Function<int(char *, int, int)> getName{this, "cuDeviceGetName"};
  Function<int(void *, int)> getUuid{this, "cuDeviceGetUuid_v2"};
  Function<int(int *, int, int)> getAttribute{this, "cuDeviceGetAttribute"};
  Function<int(int *, int, int)> canAccessPeer{this, "cuDeviceCanAccessPeer"};

  Function<int(Handle *, int)> retainPrimaryContext{this, "cuDevicePrimaryCtxRetain"};
  Function<int(Handle *)> getCurrentContext{this, "cuCtxGetCurrent"};
  Function<int(Handle)> pushContext{this, "cuCtxPushCurrent_v2"};
  Function<int(Handle *)> popContext{this, "cuCtxPopCurrent_v2"};
  Function<int(int *)> getContextDevice{this, "cuCtxGetDevice"};
  Function<int(Handle, unsigned long long *)> getContextId{this, "cuCtxGetId"};
  Function<int(int *, int *)> getPriorityRange{this, "cuCtxGetStreamPriorityRange"};

  Function<int(size_t *, size_t *)> getMemory{this, "cuMemGetInfo_v2"};
  Function<int(void **, size_t)> allocate{this, "cuMemAlloc_v2"};
  Function<int(void *)> free{this, "cuMemFree_v2"};
  Function<int(void **, size_t)> allocatePinned{this, "cuMemAllocHost_v2"};
  Function<int(void *)> freePinned{this, "cuMemFreeHost"};
  Function<int(Handle *, const PoolProperties *)> createPool{this, "cuMemPoolCreate"};
  Function<int(Handle, int, void *)> setPoolAttribute{this, "cuMemPoolSetAttribute"};
  Function<int(Handle, const PoolAccess *, size_t)> setPoolAccess{this, "cuMemPoolSetAccess"};
  Function<int(Handle, size_t)> trimPool{this, "cuMemPoolTrimTo"};
  Function<int(void **, size_t, Handle, Handle)> allocateOnStream{this, "cuMemAllocFromPoolAsync"};
  Function<int(void *, Handle)> freeOnStream{this, "cuMemFreeAsync"};
  Function<int(void *, const void *, size_t, Handle)> copyToDevice{this, "cuMemcpyHtoDAsync_v2"};
  Function<int(void *, const void *, size_t, Handle)> copyToHost{this, "cuMemcpyDtoHAsync_v2"};
  Function<int(void *, const void *, size_t, Handle)> copyOnDevice{this, "cuMemcpyDtoDAsync_v2"};

  Function<int(Handle *, unsigned, int)> createStream{this, "cuStreamCreateWithPriority"};
  Function<int(Handle)> destroyStream{this, "cuStreamDestroy_v2"};
  Function<int(Handle, Handle *)> getStreamContext{this, "cuStreamGetCtx"};
  Function<int(Handle)> queryStream{this, "cuStreamQuery"};
  Function<int(Handle)> synchroniseStream{this, "cuStreamSynchronize"};
  Function<int(Handle, Handle, unsigned)> waitForEvent{this, "cuStreamWaitEvent"};
  Function<int(Handle, int *)> getCaptureStatus{this, "cuStreamIsCapturing"};
  Function<int(int *)> exchangeCaptureMode{this, "cuThreadExchangeStreamCaptureMode"};
  Function<int(Handle *, unsigned)> createEvent{this, "cuEventCreate"};
  Function<int(Handle)> destroyEvent{this, "cuEventDestroy_v2"};
  Function<int(Handle, Handle)> recordEvent{this, "cuEventRecord"};
  Function<int(float *, Handle, Handle)> getMilliseconds{this, "cuEventElapsedTime"};

  Function<int(Handle *, const void *)> loadModule{this, "cuModuleLoadData"};
  Function<int(Handle)> unloadModule{this, "cuModuleUnload"};
  Function<int(Handle *, Handle, const char *)> getFunction{this, "cuModuleGetFunction"};
  Function<int(Handle, int, int)> setFunctionAttribute{this, "cuFuncSetAttribute"};
  Function<int(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle,
               void **, void **)>
      launch{this, "cuLaunchKernel"};

private:
  Driver();
  [[nodiscard]] std::string describe(int status) const override;
};

/// The major versions of CUDA whose libraries the driver can run, the best first.
std::vector<int> listToolkitVersions();

} // namespace sphere::runtime::cuda
