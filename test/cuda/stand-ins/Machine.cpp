#include "test/cuda/stand-ins/Machine.h"

#include <iostream>
#include <thread>

using namespace stand_in;

void CUstream_st::add(Work work) {
  if (!capture) {
    queue.push_back({std::move(work)});
    return;
  }
  capture->work.push_back(std::move(work));
  capture->streams[this] = this != capture->origin;
}

bool CUstream_st::advance(size_t end) {
  std::vector<Entry> waits;
  for (size_t i = done; i < end; ++i)
    if (queue[i - done].awaited)
      waits.push_back(queue[i - done]);
  for (const Entry &wait : waits)
    if (!wait.awaited->advance(wait.awaitedEnd))
      break;
  for (; done < end; queue.pop_front(), ++done)
    if (const Entry &next = queue.front();
        next.awaited ? next.awaited->done < next.awaitedEnd : !next.work())
      return false;
  return true;
}

void CUstream_st::finish() {
  require(!capture, "a stream that is captured cannot be waited for",
          CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  waitUntil([this, end = getEnd()] { return advance(end); });
  for (CUmemoryPool pool : Machine::get().pools)
    pool->idleBytes = std::min(pool->idleBytes, pool->threshold);
}

bool CUstream_st::follows(const CUstream_st &other, size_t end) const {
  std::map<const CUstream_st *, size_t> reached;
  std::vector<std::pair<const CUstream_st *, size_t>> pending = {{this, getEnd()}};
  while (!pending.empty()) {
    auto [stream, until] = pending.back();
    pending.pop_back();
    for (size_t i = std::max(reached[stream], stream->done); i < until; ++i)
      if (const Entry &entry = stream->queue[i - stream->done]; entry.awaited)
        pending.emplace_back(entry.awaited.get(), entry.awaitedEnd);
    reached[stream] = std::max(reached[stream], until);
  }
  return std::max(reached[&other], other.done) >= end;
}

namespace stand_in {

void waitUntil(const std::function<bool()> &isDone) {
  while (!isDone()) {
    Machine::get().mutex.unlock();
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    Machine::get().mutex.lock();
  }
}

void require(bool condition, const std::string &rule, CUresult code) {
  if (!condition)
    throw Refusal{code, rule};
}

int64_t getSetting(const char *name, int64_t otherwise) {
  const char *text = std::getenv((std::string("SPHERE_STAND_IN_") + name).c_str());
  return text ? std::stoll(text) : otherwise;
}

bool isFaulty(const std::string &part) {
  const char *text = std::getenv("SPHERE_STAND_IN_FAULT");
  return text && part == text;
}

std::filesystem::path createFolder() {
  std::string path = std::filesystem::temp_directory_path() / "sphere-XXXXXX";
  require(mkdtemp(path.data()) != nullptr, "cannot create " + path, CUDA_ERROR_OPERATING_SYSTEM);
  return path;
}

Machine &Machine::get() {
  static auto *machine = new Machine;
  return *machine;
}

int enter(const std::function<void()> &body, int failure, std::source_location caller) {
  std::string name = caller.function_name();
  name = name.substr(0, name.find('('));
  name = name.substr(name.rfind(' ') + 1);
  std::scoped_lock lock(Machine::get().mutex);
  ++Machine::get().calls[name];
  try {
    body();
    return 0;
  } catch (const Refusal &refusal) {
    if (!refusal.reason.empty())
      std::cerr << "stand-in: " + name + ": " + refusal.reason + "\n";
    return failure ? failure : int(refusal.code);
  }
}

std::vector<CUcontext> &getContextStack() {
  thread_local std::vector<CUcontext> stack;
  return stack;
}

CUcontext getContext() {
  require(!getContextStack().empty(), "no context is current", CUDA_ERROR_INVALID_CONTEXT);
  return getContextStack().back();
}

CUstream_st &getStream(CUstream handle) {
  if (!handle || handle == CU_STREAM_LEGACY ||
      handle == CU_STREAM_PER_THREAD) // NOLINT(performance-no-int-to-ptr)
    return *getContext()->defaultStream;
  require(Machine::get().streams.contains(handle) && handle->context == getContext(),
          "the stream is not one of the current context", CUDA_ERROR_INVALID_HANDLE);
  return *handle;
}

Machine::Allocation checkDeviceMemory(const void *address, size_t bytes, size_t alignment) {
  const auto &allocations = Machine::get().allocations;
  auto start = reinterpret_cast<uint64_t>(address);
  auto found = allocations.upper_bound(start);
  require(found != allocations.begin(), "the memory is not on a GPU");
  --found;
  require(start + bytes <= found->first + found->second.bytes &&
              found->second.device == getContext()->device,
          "the memory is not allocated on the current GPU");
  require(start % alignment == 0, "the memory must be aligned to " + std::to_string(alignment));
  return found->second;
}

int &getCaptureMode() {
  thread_local int mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  return mode;
}

void checkNotCapturing() {
  require(Machine::get().captures == 0 || getCaptureMode() == CU_STREAM_CAPTURE_MODE_RELAXED,
          "the call is unsafe during a capture", CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

} // namespace stand_in

/// For tests: how often a function has been called, or with "allocations" how many there are.
extern "C" __attribute__((visibility("default"))) int64_t countInStandIns(const char *name) {
  Machine &machine = Machine::get();
  std::scoped_lock lock(machine.mutex);
  return name == std::string("allocations") ? std::ssize(machine.allocations) : machine.calls[name];
}
