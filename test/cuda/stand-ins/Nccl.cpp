// NCCL's sends and receives, with a file for each message, so ranks may be threads or processes. A
// group holds up its stream until all its messages have been taken, as the real one may. Calls do
// not block: they take effect only when the host has polled for them. A communicator does not end
// while a CUDA graph holds its messages.

#include "test/cuda/stand-ins/Device.h"

#pragma GCC visibility push(default)
#include <nccl.h>
#pragma GCC visibility pop

#include <algorithm>
#include <cstring>
#include <fstream>
#include <utility>

#include <unistd.h>

using namespace stand_in;
namespace fs = std::filesystem;

struct ncclComm {
  fs::path folder;
  int rank, size;
  CUcontext context;
  /// The call in progress.
  Work pending{};
  std::map<std::pair<int, int>, int> messageCounts{};
  bool isGone = false;
  /// Each graph that holds a message has a copy.
  std::shared_ptr<int> token = std::make_shared<int>();

  [[nodiscard]] bool isInNoGraph() const { return token.use_count() == 1; }
};

namespace {

struct Operation {
  ncclComm_t comm;
  void *data;
  size_t bytes;
  int from, to;
  bool isSend;
  CUstream stream;
  fs::path file{};
  bool isThrough = false;
};

thread_local int groupDepth = 0;
thread_local std::vector<Operation> grouped;

ncclResult_t use(const std::function<void()> &body, ncclResult_t otherwise = ncclSuccess,
                 std::source_location caller = std::source_location::current()) {
  return enter(body, 0, caller) == 0 ? otherwise : ncclInvalidUsage;
}

void checkIdle(ncclComm_t comm) {
  require(!comm->isGone, "the communicator is gone");
  require(!comm->pending, "the last call on the communicator is still in progress");
}

void publish(const fs::path &path, const std::string &bytes) {
  std::ofstream(path.string() + ".part", std::ios::binary) << bytes;
  fs::rename(path.string() + ".part", path);
}

std::string load(const fs::path &path) {
  std::string bytes(fs::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

int getVersion() { return int(getSetting("NCCL_VERSION", NCCL_VERSION_CODE)); }

/// NCCL reads its settings once.
bool keepsLaunchOrder() {
  static const char *setting = std::getenv("NCCL_LAUNCH_ORDER_IMPLICIT");
  static bool keeps =
      setting && setting == std::string("1") && getVersion() >= NCCL_VERSION(2, 26, 0);
  return keeps;
}

/// Kernels of two communicators that may start in either order can deadlock.
void orderLaunch(ncclComm_t comm, CUstream_st &stream) {
  struct Launch {
    ncclComm_t comm = nullptr;
    std::shared_ptr<CUstream_st> stream;
    size_t end = 0;
  };
  static auto &lastLaunches = *new std::map<int, Launch>;
  Launch &last = lastLaunches[comm->context->device];
  if (last.comm && last.comm != comm && !last.comm->isGone &&
      !stream.follows(*last.stream, last.end)) {
    require(keepsLaunchOrder(), "two communicators on one GPU have no order");
    stream.queue.push_back({nullptr, last.stream, last.end});
  }
  last = {comm, stream.shared_from_this(), stream.getEnd() + 1};
}

ncclComm_t join(const fs::path &folder, int rank, int size, const ncclConfig_t *config) {
  require(config && config->magic == 0xcafebeef &&
              config->size >= offsetof(ncclConfig_t, cgaClusterSize) &&
              config->version >= NCCL_VERSION(2, 14, 0) && config->blocking == 0,
          "the stand-in lacks communicators that block");
  require(config->size <= offsetof(ncclConfig_t, cgaClusterSize) ||
              config->cgaClusterSize == NCCL_CONFIG_UNDEF_INT,
          "a field of the configuration is not defined");
  require(fs::is_directory(folder) && rank >= 0 && rank < size, "the id or the rank is not valid");
  keepsLaunchOrder();
  publish(folder / ("process" + std::to_string(rank)), std::to_string(getpid()));
  publish(folder / ("rank" + std::to_string(rank)), std::to_string(getContext()->device));
  return new ncclComm{folder, rank, size, getContext(), [=] {
                        std::set<std::string> devices;
                        for (int other = 0; other < size; ++other) {
                          fs::path path = folder / ("rank" + std::to_string(other));
                          if (!fs::exists(path))
                            return false;
                          require(devices.insert(load(path)).second, "two ranks share a GPU");
                        }
                        return true;
                      }};
}

bool advance(Operation &message) {
  ncclComm &comm = *message.comm;
  if (message.file.empty()) {
    int number = comm.messageCounts[{message.from, message.to}]++;
    message.file = comm.folder / (std::to_string(message.from) + "-" + std::to_string(message.to) +
                                  "-" + std::to_string(number));
    if (std::string bytes(message.bytes, '\0'); message.isSend) {
      device::read(bytes.data(), message.data, message.bytes);
      publish(message.file, bytes);
    }
  }
  if (message.isThrough || message.isSend || !fs::exists(message.file))
    return message.isThrough = message.isThrough || (message.isSend && !fs::exists(message.file));
  require(fs::file_size(message.file) == message.bytes, "a send and its receive differ in size");
  device::write(message.data, load(message.file).data(), message.bytes);
  return message.isThrough = fs::remove(message.file);
}

ncclResult_t add(const Operation &message, ncclDataType_t type, int peer) {
  return use([&] {
    checkIdle(message.comm);
    require(groupDepth > 0, "the stand-in lacks messages outside a group");
    require(type == ncclUint8 && peer >= 0 && peer < message.comm->size,
            "the type or the peer is not valid");
    require(message.comm->context == getContext(), "the communicator is of another context");
    CUmemoryPool pool = checkDeviceMemory(message.data, message.bytes, 1).pool;
    auto askPeer = [&](const std::string &file) {
      return std::stoi(load(message.comm->folder / (file + std::to_string(peer))));
    };
    require(!pool || peer == message.comm->rank || askPeer("process") != getpid() ||
                pool->peers.contains(askPeer("rank")),
            "a peer in this process cannot reach the memory pool");
    grouped.push_back(message);
  });
}

} // namespace

ncclResult_t ncclGetVersion(int *version) {
  return use([&] { *version = getVersion(); });
}

const char *ncclGetErrorString(ncclResult_t result) {
  return result == ncclRemoteError ? "another rank or the network has failed"
                                   : "refused by the stand-in";
}

const char *ncclGetLastError(ncclComm_t) { return ""; }

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  return use([&] { std::strncpy(id->internal, createFolder().c_str(), sizeof(id->internal) - 1); });
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t *config) {
  return use([&] { *comm = join(id.internal, rank, size, config); }, ncclInProgress);
}

ncclResult_t ncclCommSplit(ncclComm_t parent, int, int key, ncclComm_t *comm,
                           ncclConfig_t *config) {
  return use(
      [&] {
        checkIdle(parent);
        fs::path folder =
            parent->folder / ("split" + std::to_string(parent->messageCounts[{-1, -1}]++));
        fs::create_directories(folder);
        ncclComm_t child = join(folder, key, parent->size, config);
        parent->pending = [=] { return (*comm = child) != nullptr; };
      },
      ncclInProgress);
}

ncclResult_t ncclCommCount(ncclComm_t comm, int *size) {
  return use([&] { *size = comm->size; });
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank) {
  return use([&] { *rank = comm->rank; });
}

ncclResult_t ncclCommCuDevice(ncclComm_t comm, int *device) {
  return use([&] { *device = comm->context->device; });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state) {
  return use([&] {
    require(!comm->isGone, "the communicator is gone");
    *state = comm->pending ? ncclInProgress : ncclSuccess;
    if (comm->pending && comm->pending())
      comm->pending = nullptr;
    else if (fs::exists(comm->folder / "aborted") ||
             (isFaulty("nccl") && !comm->messageCounts.empty()))
      *state = ncclRemoteError;
  });
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  return use(
      [&] {
        checkIdle(comm);
        comm->pending = [comm] { return comm->isInNoGraph(); };
      },
      ncclInProgress);
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  return use([&] {
    checkIdle(comm);
    comm->isGone = true;
    waitUntil([&] { return comm->isInNoGraph(); });
  });
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  return use([&] {
    require(!std::exchange(comm->isGone, true), "the communicator is gone");
    std::ofstream mark(comm->folder / "aborted");
    waitUntil([&] { return comm->isInNoGraph(); });
  });
}

ncclResult_t ncclGroupStart() {
  return use([] { ++groupDepth; });
}

ncclResult_t ncclGroupEnd() {
  bool isPending = groupDepth == 1 && !grouped.empty();
  return use(
      [] {
        require(groupDepth-- > 0, "no group is open");
        if (groupDepth > 0 || grouped.empty())
          return;
        std::vector<Operation> messages = std::exchange(grouped, {});
        ncclComm_t comm = messages.front().comm;
        CUstream_st *stream = &getStream(messages.front().stream);
        comm->pending = [=] {
          if (stream->capture)
            stream->capture->retained.push_back(comm->token);
          else
            orderLaunch(comm, *stream);
          stream->add([comm, messages = messages]() mutable {
            return comm->isGone || std::ranges::count_if(messages, advance) == std::ssize(messages);
          });
          return true;
        };
      },
      isPending ? ncclInProgress : ncclSuccess);
}

ncclResult_t ncclSend(const void *data, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return add({comm, const_cast<void *>(data), count, comm->rank, peer, true, stream}, type, peer);
}

ncclResult_t ncclRecv(void *data, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return add({comm, data, count, peer, comm->rank, false, stream}, type, peer);
}
