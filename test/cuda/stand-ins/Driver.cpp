// The driver's devices, contexts, memory and modules.

#include "test/cuda/stand-ins/Device.h"

#include <bit>
#include <cstring>

using namespace stand_in;

struct CUfunc_st {
  CUcontext context;
  size_t kernel;
  bool isLoaded = true;
  unsigned mostSharedBytes = 48 << 10;
};

namespace {

void checkDevice(int device) {
  require(device >= 0 && device < getSetting("DEVICES", 8), "no such GPU",
          CUDA_ERROR_INVALID_DEVICE);
}

CUcontext createContext(int device) {
  static unsigned long long count = 0;
  checkDevice(device);
  auto *context = new CUctx_st{device, ++count, std::make_shared<CUstream_st>()};
  return context->defaultStream->context = context;
}

size_t getTotalBytes() { return getSetting("MEMORY", 80'000'000'000); }

size_t countFreeBytes() {
  size_t used = 0;
  for (const auto &[address, allocation] : Machine::get().allocations)
    used += allocation.device == getContext()->device ? allocation.bytes : 0;
  for (CUmemoryPool pool : Machine::get().pools)
    used += pool->device == getContext()->device ? pool->idleBytes : 0;
  return getTotalBytes() - std::min(used, getTotalBytes());
}

CUdeviceptr allocate(size_t bytes) {
  require(bytes > 0, "the size must not be 0");
  require(bytes <= countFreeBytes(), "", CUDA_ERROR_OUT_OF_MEMORY);
  uint64_t address = device::allocate(bytes);
  Machine::get().allocations[address] = {bytes, getContext()->device};
  return address;
}

void forget(CUdeviceptr address) {
  require(Machine::get().allocations.erase(address) == 1, "the memory is not allocated");
}

std::map<const char *, size_t> &getPinned() {
  static auto *pinned = new std::map<const char *, size_t>;
  return *pinned;
}

bool isPinned(const void *address) {
  auto after = getPinned().upper_bound(static_cast<const char *>(address));
  return after != getPinned().begin() &&
         address < std::prev(after)->first + std::prev(after)->second;
}

} // namespace

CUresult cuInit(unsigned flags) {
  return call([&] { require(getSetting("DEVICES", 8) > 0, "", CUDA_ERROR_NO_DEVICE); });
}

CUresult cuDriverGetVersion(int *version) {
  return call([&] { *version = CUDA_VERSION; });
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  *text = error == CUDA_ERROR_NO_DEVICE         ? "no GPU is detected"
          : error == CUDA_ERROR_ILLEGAL_ADDRESS ? "a kernel has met a fault"
                                                : "refused by the stand-in";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  return call([&] { *count = int(getSetting("DEVICES", 8)); });
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  return call([&] { checkDevice(*device = ordinal); });
}

CUresult cuDeviceGetName(char *name, int length, CUdevice) {
  return call([&] { std::strncpy(name, "stand-in", length); });
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
  return call([&] { *uuid = {{char(device)}}; });
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice) {
  return call([&] {
    int architecture = int(getSetting("ARCHITECTURE", 90));
    std::map<int, int> known = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, architecture / 10},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, architecture % 10},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, int(getSetting("MULTIPROCESSORS", 132))},
        {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1'980'000},
        {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 2'619'000},
        {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5120},
        {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 1}};
    require(known.contains(attribute), "unknown attribute");
    *value = known[attribute];
  });
}

CUresult cuDeviceCanAccessPeer(int *canAccess, CUdevice device, CUdevice peer) {
  return call([&] { *canAccess = device != peer; });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  return call([&] {
    static auto &primary = *new std::map<int, CUcontext>;
    *context = primary.contains(device) ? primary[device] : primary[device] = createContext(device);
  });
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  return call([&] { *context = getContextStack().empty() ? nullptr : getContext(); });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return call([&] { getContextStack().push_back(context); });
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  return call([&] {
    *context = getContext();
    getContextStack().pop_back();
  });
}

CUresult cuCtxGetDevice(CUdevice *device) {
  return call([&] { *device = getContext()->device; });
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id) {
  return call([&] { *id = context->id; });
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
  return call([&] {
    *free = countFreeBytes();
    *total = getTotalBytes();
  });
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  return call([&] {
    checkNotCapturing();
    *address = allocate(bytes);
  });
}

/// It need not wait for work that uses the memory, and this one does not.
CUresult cuMemFree(CUdeviceptr address) {
  return call([&] {
    checkNotCapturing();
    forget(address);
    device::release(address);
  });
}

CUresult cuMemAllocHost(void **address, size_t bytes) {
  return call([&] {
    checkNotCapturing();
    require(getContext() && bytes > 0, "the size must not be 0");
    *address = std::memset(new char[bytes], 0xff, bytes);
    getPinned()[static_cast<char *>(*address)] = bytes;
  });
}

CUresult cuMemFreeHost(void *address) {
  return call([&] {
    require(getPinned().erase(static_cast<char *>(address)) == 1, "the memory is not pinned");
    delete[] static_cast<char *>(address);
  });
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
  return call([&] {
    CUmemPoolProps expected{.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                            .location = {CU_MEM_LOCATION_TYPE_DEVICE, properties->location.id}};
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the reserved bytes count too.
    require(std::memcmp(properties, &expected, sizeof(expected)) == 0,
            "the pool must be plain device memory");
    *pool = Machine::get().pools.emplace_back(new CUmemPoolHandle_st{properties->location.id});
  });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
  return call([&] {
    require(attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, "unknown attribute");
    pool->threshold = *static_cast<cuuint64_t *>(value);
  });
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *access, size_t count) {
  return call([&] {
    require(count == 1 && access->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
                access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
            "the stand-in lacks that");
    pool->peers.insert(access->location.id);
  });
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t kept) {
  return call([&] {
    checkNotCapturing();
    pool->idleBytes = std::min(pool->idleBytes, kept);
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes, CUmemoryPool pool,
                                 CUstream stream) {
  return call([&] {
    require(getStream(stream).context->device == pool->device, "the pool is of another GPU");
    pool->idleBytes -= std::min(pool->idleBytes, bytes);
    *address = allocate(bytes);
    Machine::get().allocations[*address].pool = pool;
  });
}

/// Memory of a graph keeps its address, and loses its content at the end of each replay.
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
  return call([&] {
    CUstream_st &stream = getStream(handle);
    size_t bytes = Machine::get().allocations[address].bytes;
    if (CUmemoryPool pool = Machine::get().allocations[address].pool)
      pool->idleBytes += bytes;
    forget(address);
    stream.add([=, isCaptured = stream.capture != nullptr] {
      if (isCaptured)
        device::write(std::bit_cast<void *>(address), std::vector<char>(bytes, -1).data(), bytes);
      else
        device::release(address);
      return true;
    });
  });
}

/// Pageable memory is read before the call returns, and pinned memory when the stream gets there.
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  return call([&] {
    checkDeviceMemory(std::bit_cast<void *>(to), bytes, 1);
    auto staged = isPinned(from)
                      ? nullptr
                      : std::make_shared<std::string>(static_cast<const char *>(from), bytes);
    getStream(stream).add([=] {
      device::write(std::bit_cast<void *>(to), staged ? staged->data() : from, bytes);
      return true;
    });
  });
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return call([&] {
    checkDeviceMemory(std::bit_cast<void *>(from), bytes, 1);
    getStream(stream).add([=] {
      device::read(to, std::bit_cast<void *>(from), bytes);
      return true;
    });
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return call([&] {
    checkDeviceMemory(std::bit_cast<void *>(to), bytes, 1);
    checkDeviceMemory(std::bit_cast<void *>(from), bytes, 1);
    getStream(stream).add([=] {
      std::string moved(bytes, 0);
      device::read(moved.data(), std::bit_cast<void *>(from), bytes);
      device::write(std::bit_cast<void *>(to), moved.data(), bytes);
      return true;
    });
  });
}

/// The image is that of the stand-in for NVRTC: a line with the architecture, and the source.
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  return call([&] {
    checkNotCapturing();
    std::string_view text = static_cast<const char *>(image);
    std::string target = "sm_" + std::to_string(getSetting("ARCHITECTURE", 90)) + "\n";
    require(text.starts_with(target), "the image is for another GPU", CUDA_ERROR_NO_BINARY_FOR_GPU);
    *module = reinterpret_cast<CUmodule>(
        new CUfunc_st{getContext(), device::addKernel(std::string(text.substr(target.size())))});
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return call([&] { reinterpret_cast<CUfunction>(module)->isLoaded = false; });
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  return call([&] {
    require(name == std::string("sphere_kernel"), "no such kernel", CUDA_ERROR_NOT_FOUND);
    *function = reinterpret_cast<CUfunction>(module);
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return call([&] {
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, "unknown attribute");
    // The least that any GPU of those architectures gives.
    require(value <= (getSetting("ARCHITECTURE", 90) >= 80 ? 99 : 64) << 10,
            "the GPU has less shared memory");
    function->mostSharedBytes = value;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned gridY, unsigned gridZ,
                        unsigned threads, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
                        CUstream stream, void **listed, void **extra) {
  return call([&] {
    require(function->context == getContext(), "the kernel is of another context",
            CUDA_ERROR_INVALID_HANDLE);
    require(blocks >= 1 && blocks <= INT32_MAX && threads >= 1 && threads <= 1024,
            "the grid is past a limit");
    require(gridY * gridZ * blockY * blockZ == 1 && !listed, "the stand-in lacks that");
    require(sharedBytes <= function->mostSharedBytes,
            "the kernel has not asked for that shared memory");
    require(std::bit_cast<uintptr_t>(extra[0]) == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT &&
                std::bit_cast<uintptr_t>(extra[2]) == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT &&
                !extra[4],
            "the parameters must be one buffer");
    size_t bytes = *static_cast<size_t *>(extra[3]);
    require(bytes <= 4096, "the parameters are past their limit");
    std::vector<char> parameters(static_cast<char *>(extra[1]),
                                 static_cast<char *>(extra[1]) + bytes);
    // All but the counts and the unused entries are addresses.
    for (void *word : std::span(static_cast<void **>(extra[1]), bytes / sizeof(void *)))
      if (std::bit_cast<uintptr_t>(word) > UINT32_MAX)
        checkDeviceMemory(word, 0, 1);
    getStream(stream).add([=] {
      require(function->isLoaded, "a kernel was unloaded before it ran",
              CUDA_ERROR_ILLEGAL_ADDRESS);
      device::launch(function->kernel, blocks, threads, sharedBytes, parameters);
      return true;
    });
  });
}
