#include "runtime/cuda/Context.h"

#include "runtime/AvailableMemory.h"
#include "runtime/Error.h"
#include "runtime/plan/TableStore.h"

#include <bit>

namespace sphere::runtime::cuda {
namespace {

/// A pool takes memory from the driver in pieces of this size.
constexpr int64_t kPoolPieceBytes = int64_t(32) << 20;

/// All contexts by their ids, since the handle of a destroyed context may come again.
struct Known {
  static Known &get() {
    static auto *known = new Known;
    return *known;
  }

  std::mutex mutex;
  std::map<unsigned long long, std::unique_ptr<Context>> contexts;
};

/// The driver refuses to allocate nothing.
size_t getAllocationSize(int64_t bytes) { return size_t(std::max<int64_t>(bytes, 1)); }

template <typename Key>
Resource findShared(std::map<Key, std::weak_ptr<void>> &live, const Key &key) {
  std::erase_if(live, [](const auto &entry) { return entry.second.expired(); });
  auto found = live.find(key);
  return found == live.end() ? nullptr : found->second.lock();
}

} // namespace

Context::Scope::Scope(const Context &context) { Driver::get().pushContext(context.handle); }

Context::Scope::~Scope() {
  Handle popped = nullptr;
  Driver::find()->popContext.call(&popped);
}

Context::Context(Handle handle) : handle(handle) {
  const Driver &driver = Driver::get();
  Scope scope(*this);
  driver.getContextDevice(&device);
  architecture = driver.readArchitecture(device);
  std::array<char, 256> text{};
  driver.getName(text.data(), text.size() - 1, device);
  name = text.data();
  if (!driver.readAttribute(Driver::kHasPoolsAttribute, device))
    throw Error(describe() + " has no memory pools, which sphere needs; on a virtual GPU, they "
                             "come with unified memory, which its administrator can turn on");
  Driver::PoolProperties properties{.device = device};
  driver.createPool(&pool, &properties);
  setPoolThreshold();
}

Context &Context::get(Handle handle) {
  unsigned long long id = 0;
  Driver::get().getContextId(handle, &id);
  Known &known = Known::get();
  std::scoped_lock lock(known.mutex);
  if (!known.contexts.contains(id))
    known.contexts.emplace(id, std::unique_ptr<Context>(new Context(handle)));
  return *known.contexts[id];
}

Context &Context::choose(std::optional<int> device, int fallback) {
  const Driver &driver = Driver::get();
  Handle handle = nullptr;
  driver.getCurrentContext(&handle);
  if (int current = 0; handle) {
    driver.getContextDevice(&current);
    if (device.value_or(current) == current)
      return get(handle);
  }
  int count = 0;
  driver.countDevices(&count);
  if (count == 0 || device.value_or(0) < 0 || device.value_or(0) >= count)
    throw Error("there is no GPU " + std::to_string(device.value_or(0)) + ": the driver shows " +
                std::to_string(count) + "; check CUDA_VISIBLE_DEVICES");
  int chosen = 0;
  driver.getDevice(&chosen, device.value_or(fallback % count));
  // Never released: the pool and the libraries' handles last as long as the process.
  driver.retainPrimaryContext(&handle, chosen);
  return get(handle);
}

Context &Context::of(Handle stream, std::optional<int> device) {
  if (reinterpret_cast<uintptr_t>(stream) <= Driver::kLastDefaultStream)
    return choose(device);
  Handle handle = nullptr;
  Driver::get().getStreamContext(stream, &handle);
  Context &context = get(handle);
  if (device.value_or(context.device) != context.device)
    throw Error("the stream is on GPU " + std::to_string(context.device) +
                ", but the tensors are on GPU " + std::to_string(*device));
  return context;
}

std::string Context::describe() const {
  return "GPU " + std::to_string(device) + " (" + name + ", sm_" + std::to_string(architecture) +
         ")";
}

std::string Context::getUuid() const {
  std::string bytes(16, '\0');
  Driver::get().getUuid(bytes.data(), device);
  return bytes;
}

void Context::cleanUp(const std::function<void()> &work) const noexcept {
  const Driver &driver = *Driver::find();
  if (driver.pushContext.call(handle) != 0)
    return;
  int mode = Driver::kRelaxedCapture;
  driver.exchangeCaptureMode.call(&mode);
  work();
  driver.exchangeCaptureMode.call(&mode);
  Handle popped = nullptr;
  driver.popContext.call(&popped);
}

Resource Context::own(Handle resource, std::function<void(Handle)> release) const {
  return {resource, [this, release = std::move(release)](Handle released) {
            cleanUp([&] { release(released); });
          }};
}

void Context::checkAllocation(int status, int64_t bytes, const std::string &purpose) const {
  const Driver &driver = Driver::get();
  if (status != Driver::kOutOfMemory) {
    driver.check(status, "allocating device memory");
    return;
  }
  size_t free = 0;
  size_t total = 0;
  driver.getMemory.call(&free, &total);
  throw Error("out of device memory: " + purpose + " needs " + formatQuantity(double(bytes), "B") +
              ", but " + describe() + " has " + formatQuantity(double(free), "B") + " free of " +
              formatQuantity(double(total), "B") +
              "; free some, use a smaller batch, or shard the graph over more GPUs");
}

Resource Context::allocate(int64_t bytes, const std::string &purpose) {
  void *memory = nullptr;
  int status = Driver::get().allocate.call(&memory, getAllocationSize(bytes));
  if (status == Driver::kOutOfMemory) {
    trim();
    status = Driver::get().allocate.call(&memory, getAllocationSize(bytes));
  }
  checkAllocation(status, bytes, purpose);
  return own(memory, Driver::get().free.call);
}

Resource Context::allocateOnStream(int64_t bytes, Handle stream, const std::string &purpose) {
  void *memory = nullptr;
  checkAllocation(
      Driver::get().allocateOnStream.call(&memory, getAllocationSize(bytes), pool, stream), bytes,
      purpose);
  return own(memory, [stream](void *freed) { Driver::get().freeOnStream.call(freed, stream); });
}

Resource Context::allocatePinned(int64_t bytes) {
  void *memory = nullptr;
  Driver::get().allocatePinned(&memory, getAllocationSize(bytes));
  return own(memory, Driver::get().freePinned.call);
}

void Context::trim() const noexcept { Driver::find()->trimPool.call(pool, 0); }

void Context::setPoolThreshold() const noexcept {
  uint64_t kept = (poolClaims.empty() ? 0 : *poolClaims.rbegin()) + kPoolPieceBytes;
  Driver::find()->setPoolAttribute.call(pool, Driver::kReleaseThreshold, &kept);
}

Resource Context::claimFromPool(int64_t bytes) {
  std::scoped_lock lock(mutex);
  auto claim = poolClaims.insert(bytes);
  setPoolThreshold();
  return own(this, [this, claim](Handle) {
    std::scoped_lock held(mutex);
    poolClaims.erase(claim);
    setPoolThreshold();
  });
}

void Context::sharePoolWithPeers() const {
  const Driver &driver = Driver::get();
  Known &known = Known::get();
  std::scoped_lock lock(known.mutex);
  for (const auto &[id, peer] : known.contexts) {
    int canAccess = 0;
    if (peer->device != device)
      driver.canAccessPeer(&canAccess, peer->device, device);
    if (Driver::PoolAccess access{.device = peer->device}; canAccess)
      driver.setPoolAccess(pool, &access, 1);
  }
}

Resource Context::createStream(bool isUrgent) {
  int lowest = 0;
  int highest = 0;
  Driver::get().getPriorityRange(&lowest, &highest);
  Handle stream = nullptr;
  Driver::get().createStream(&stream, Driver::kNonBlockingStream, isUrgent ? highest : 0);
  return own(stream, Driver::get().destroyStream.call);
}

Resource Context::createEvent(bool isTimed) {
  Handle event = nullptr;
  Driver::get().createEvent(&event, isTimed ? 0 : Driver::kUntimedEvent);
  return own(event, Driver::get().destroyEvent.call);
}

Resource Context::upload(const void *data, int64_t bytes, const std::string &purpose) {
  Resource memory = allocate(bytes, purpose);
  if (bytes > 0) {
    // A plain copy may return before it ends, and only the default stream would wait for it.
    Resource stream = createStream();
    Driver::get().copyToDevice(memory.get(), data, bytes, stream.get());
    Driver::get().synchroniseStream(stream.get());
  }
  return memory;
}

Resource Context::acquireTable(const Table &table) {
  std::scoped_lock lock(mutex);
  Resource memory = findShared(tables, table.recipe);
  if (!memory) {
    checkMemoryFits(table.bytes + tables::getConstructionBytes(table.recipe), "building a table");
    tables[table.recipe] = memory = upload(runtime::acquireTable(table)->data(), table.bytes,
                                           "the table of " + tables::describe(table.recipe));
  }
  return memory;
}

Resource Context::findKernel(const std::string &source) {
  std::scoped_lock lock(mutex);
  return findShared(kernels, source);
}

Resource Context::loadKernel(const std::string &source, const std::string &cubin) {
  Handle module = nullptr;
  Driver::get().loadModule(&module, cubin.data());
  Resource owner = own(module, Driver::get().unloadModule.call);
  Handle function = nullptr;
  Driver::get().getFunction(&function, module, "sphere_kernel");
  Resource kernel(owner, function);
  std::scoped_lock lock(mutex);
  kernels[source] = kernel;
  return kernel;
}

bool isCapturing(Handle stream) {
  int status = 0;
  Driver::get().getCaptureStatus(stream, &status);
  return status != 0;
}

void orderStreams(Handle stream, Handle waiting, const Resource &event) {
  Driver::get().recordEvent(event.get(), stream);
  Driver::get().waitForEvent(waiting, event.get(), 0);
}

void launch(const Resource &kernel, int64_t blocks, int64_t threads,
            std::span<std::byte> parameters, Handle stream, int64_t sharedBytes) {
  size_t bytes = parameters.size();
  std::array<void *, 5> extra = {std::bit_cast<void *>(Driver::kParameterBuffer), parameters.data(),
                                 std::bit_cast<void *>(Driver::kParameterBytes), &bytes, nullptr};
  Driver::get().launch(kernel.get(), blocks, 1, 1, threads, 1, 1, sharedBytes, stream, nullptr,
                       extra.data());
}

} // namespace sphere::runtime::cuda
