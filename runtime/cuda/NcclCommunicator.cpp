// A communicator over NCCL alone. Messages in host memory take a turn through the device. There is
// no side channel for notices: a rank that fails aborts its end, and the others see an error of
// NCCL or time out.

#include "runtime/Error.h"
#include "runtime/cuda/Nccl.h"

#include <thread>

namespace sphere::runtime::cuda {
namespace {

class HostMessages final : public Transfer {
public:
  HostMessages(Communicator &communicator, Transport &transport, std::span<const Message> sends,
               std::span<const Message> receives)
      : transport(transport), stream(transport.context.createStream()),
        targets(receives.begin(), receives.end()) {
    std::vector<Message> sent = mirror(sends);
    received = mirror(receives);
    for (size_t i = 0; i < sends.size(); ++i)
      if (sends[i].bytes > 0)
        Driver::get().copyToDevice(sent[i].data, sends[i].data, sends[i].bytes, stream.get());
    transport.start(communicator, sent, received, stream.get())(stream.get());
  }

  std::optional<int> poll() override {
    const Driver &driver = Driver::get();
    Context::Scope scope(transport.context);
    transport.checkHealthy();
    if (driver.queryStream.call(stream.get()) == Driver::kNotReady)
      return kAnyPeer;
    for (size_t i = 0; i < targets.size(); ++i)
      if (targets[i].bytes > 0)
        driver.copyToHost(targets[i].data, received[i].data, targets[i].bytes, stream.get());
    driver.synchroniseStream(stream.get());
    return std::nullopt;
  }

private:
  std::vector<Message> mirror(std::span<const Message> messages) {
    std::vector<Message> mirrored(messages.begin(), messages.end());
    for (Message &message : mirrored)
      message.data = memory
                         .emplace_back(transport.context.allocateOnStream(
                             message.bytes, stream.get(), "a message"))
                         .get();
    return mirrored;
  }

  Transport &transport;
  Resource stream;
  std::vector<Resource> memory;
  std::vector<Message> targets, received;
};

class NcclCommunicator final : public Communicator {
public:
  NcclCommunicator(int rank, int size, double timeoutSeconds)
      : Communicator(rank, size, timeoutSeconds) {}

private:
  std::unique_ptr<Transfer> post(Channel, std::span<const Message> sends,
                                 std::span<const Message> receives) override {
    Context::Scope scope(deviceTransports[0]->context);
    return std::make_unique<HostMessages>(*this, *deviceTransports[0], sends, receives);
  }

  void sendNotice(const std::string &) override {
    if (deviceTransports[0])
      deviceTransports[0]->abort();
  }
  std::optional<std::string> findNotice() override { return std::nullopt; }
  void pause(std::chrono::duration<double>) override { std::this_thread::yield(); }
};

} // namespace

std::shared_ptr<Communicator> connectNccl(const Nccl::Id &id, int rank, int size,
                                          std::optional<int> device, double timeoutSeconds) {
  if (rank < 0 || rank >= size)
    throw Error("there is no rank " + std::to_string(rank) + " among " + std::to_string(size));
  Context &context = Context::choose(device, rank);
  Context::Scope scope(context);
  auto communicator = std::make_shared<NcclCommunicator>(rank, size, timeoutSeconds);
  communicator->deviceTransports[0] = joinNccl(*communicator, context, id);
  return communicator;
}

std::shared_ptr<Communicator> connectNccl(Handle parent, double timeoutSeconds) {
  int rank = 0;
  int size = 0;
  int device = 0;
  Nccl::get().getRank(parent, &rank);
  Nccl::get().getSize(parent, &size);
  Nccl::get().getDevice(parent, &device);
  Context &context = Context::choose(device);
  Context::Scope scope(context);
  auto communicator = std::make_shared<NcclCommunicator>(rank, size, timeoutSeconds);
  communicator->deviceTransports[0] = copyNccl(*communicator, context, parent);
  return communicator;
}

} // namespace sphere::runtime::cuda
