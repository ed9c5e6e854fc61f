#include "runtime/cuda/Transport.h"

#include "runtime/Error.h"
#include "runtime/comm/Launcher.h"
#include "runtime/cuda/Nccl.h"

#include <set>
#include <utility>

namespace sphere::runtime::cuda {
namespace {

/// Through pinned memory and the communicator's own messages. The host waits for the stream.
class HostTransport final : public Transport {
public:
  explicit HostTransport(Context &context) : Transport(context) {
    description = "pinned host memory";
    usesCommunicator = true;
  }

  Wait start(Communicator &communicator, std::span<const Message> sends,
             std::span<const Message> receives, Handle stream) override {
    if (isCapturing(stream))
      throw Error(
          "messages through host memory cannot be captured in a CUDA graph; that needs NCCL");
    std::vector<Message> mirrored(sends.begin(), sends.end());
    mirrored.insert(mirrored.end(), receives.begin(), receives.end());
    int64_t bytes = 0;
    for (const Message &message : mirrored)
      bytes += message.bytes;
    Buffer buffer = takeBuffer(bytes);
    auto *next = static_cast<std::byte *>(buffer.second.get());
    for (Message &message : mirrored)
      message.data = std::exchange(next, next + message.bytes);
    for (size_t i = 0; i < sends.size(); ++i)
      Driver::get().copyToHost(mirrored[i].data, sends[i].data, sends[i].bytes, stream);
    Driver::get().synchroniseStream(stream);
    inFlight.insert(buffer.second);
    std::span all(mirrored);
    std::shared_ptr<Transfer> transfer =
        communicator.start(Channel::Data, all.first(sends.size()), all.last(receives.size()));
    mirrored.erase(mirrored.begin(), mirrored.begin() + std::ssize(sends));
    return [=, this, &communicator,
            targets = std::vector(receives.begin(), receives.end())](Handle waiting) {
      communicator.wait(*transfer);
      for (size_t i = 0; i < targets.size(); ++i)
        Driver::get().copyToDevice(targets[i].data, mirrored[i].data, targets[i].bytes, waiting);
      Driver::get().synchroniseStream(waiting);
      inFlight.erase(buffer.second);
      idle.insert(buffer);
    };
  }

  ~HostTransport() override {
    for (const Resource &memory : inFlight)
      retainAfterFailure(memory);
  }

private:
  using Buffer = std::pair<int64_t, Resource>;

  /// One that is too small is replaced, so there are no more than were ever in flight at once.
  Buffer takeBuffer(int64_t bytes) {
    auto found = idle.lower_bound(bytes);
    if (found == idle.end()) {
      if (!idle.empty())
        idle.erase(idle.begin());
      return {bytes, context.allocatePinned(bytes)};
    }
    Buffer buffer = *found;
    idle.erase(found);
    return buffer;
  }

  std::multimap<int64_t, Resource> idle;
  std::set<Resource> inFlight;
};

/// Why the ranks cannot use NCCL, or else nothing; the same on all.
std::string findObstacle(Communicator &communicator, const Context &context) {
  std::string own;
  try {
    Nccl::get();
    own = "+" + context.getUuid();
  } catch (const Error &error) {
    own = std::string("-") + error.what();
  }
  std::string obstacle;
  std::map<std::string, size_t> owners;
  std::vector<std::string> answers = communicator.gather(own);
  for (size_t rank = 0; rank < answers.size() && obstacle.empty(); ++rank) {
    auto [owner, isNew] = owners.try_emplace(answers[rank], rank);
    if (answers[rank].front() == '-')
      obstacle = "rank " + std::to_string(rank) + " " + answers[rank].substr(1);
    else if (!isNew)
      obstacle = "ranks " + std::to_string(owner->second) + " and " + std::to_string(rank) +
                 " share a GPU, and NCCL needs one for each";
  }
  return communicator.broadcast(obstacle);
}

std::shared_ptr<Transport> bootstrap(Communicator &communicator, Context &context,
                                     TransportKind kind) {
  std::string obstacle = kind == TransportKind::Host ? "" : findObstacle(communicator, context);
  if (kind == TransportKind::Nccl && !obstacle.empty())
    throw Error("the transport nccl is not available: " + obstacle);
  if (kind == TransportKind::Host || !obstacle.empty()) {
    auto transport = std::make_shared<HostTransport>(context);
    transport->fallbackReason = obstacle;
    return transport;
  }
  Nccl::Id id{};
  communicator.agree([&] {
    if (communicator.getRank() == 0)
      Nccl::get().getUniqueId(&id);
  });
  communicator.broadcast({id.bytes.begin(), id.bytes.end()}).copy(id.bytes.data(), id.bytes.size());
  return joinNccl(communicator, context, id);
}

} // namespace

Context &chooseHome(const Communicator *communicator, std::optional<int> device) {
  if (!communicator || communicator->getSize() == 1)
    return Context::choose(device);
  if (const auto &own = communicator->deviceTransports[0]; own && !device)
    return own->context;
  return Context::choose(device, findLocalRank().value_or(communicator->getRank()));
}

void waitUntil(Communicator &communicator, const std::function<bool()> &isDone) {
  struct Condition final : Transfer {
    explicit Condition(const std::function<bool()> &isDone) : isDone(isDone) {}
    std::optional<int> poll() override { return isDone() ? std::nullopt : std::optional(kAnyPeer); }
    const std::function<bool()> &isDone;
  } condition(isDone);
  communicator.wait(condition);
}

void Transport::synchronise(Communicator &communicator, Handle stream) {
  try {
    waitUntil(communicator, [&] {
      checkHealthy();
      int status = Driver::get().queryStream.call(stream);
      Driver::get().check(status == Driver::kNotReady ? 0 : status, "a kernel");
      return status == 0;
    });
    checkHealthy();
  } catch (const std::exception &error) {
    communicator.abort(error.what());
    abort();
    throw;
  }
}

std::shared_ptr<Transport> &findTransport(Communicator &communicator, TransportKind kind) {
  return communicator.deviceTransports[kind == TransportKind::Host];
}

std::shared_ptr<Transport> connectTransport(Communicator &communicator, Context &context,
                                            TransportKind kind) {
  std::shared_ptr<Transport> &kept = findTransport(communicator, kind);
  communicator.agree([&] {
    if (kept && &kept->context != &context)
      throw Error("the communicator is in use on " + kept->context.describe() +
                  ", in another context than this graph's on " + context.describe());
    if (kept && kind == TransportKind::Nccl && !kept->fallbackReason.empty())
      throw Error("the transport nccl is not available: " + kept->fallbackReason);
  });
  if (!kept)
    kept = bootstrap(communicator, context, kind);
  return kept;
}

} // namespace sphere::runtime::cuda
