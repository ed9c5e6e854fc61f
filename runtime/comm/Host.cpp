#include "runtime/comm/Host.h"

#include "runtime/Error.h"

#include <utility>

namespace sphere::runtime {
namespace {

void check(const char *error) {
  if (error)
    throw Error(error);
}

/// The host can only block, so a poll between two work items does not ask it.
class HostTransfer final : public Transfer {
public:
  HostTransfer(HostTransport transport, int64_t ticket, bool &isWaiting)
      : transport(transport), ticket(ticket), isWaiting(isWaiting) {}

  std::optional<int> poll() override {
    if (!isThrough && std::exchange(isWaiting, false)) {
      check(transport.finish(ticket));
      isThrough = true;
    }
    return isThrough ? std::nullopt : std::optional(0);
  }

private:
  HostTransport transport;
  int64_t ticket;
  bool &isWaiting;
  bool isThrough = false;
};

class HostCommunicator final : public Communicator {
public:
  HostCommunicator(int rank, int size, HostTransport transport)
      : Communicator(rank, size, kDefaultTimeoutSeconds), transport(transport) {}

private:
  std::unique_ptr<Transfer> post(Channel channel, std::span<const Message> sends,
                                 std::span<const Message> receives) override {
    check(transport.start(++tickets, int32_t(channel), sends.data(), sends.size(), receives.data(),
                          receives.size()));
    return std::make_unique<HostTransfer>(transport, tickets, isWaiting);
  }

  void sendNotice(const std::string &) override {}
  std::optional<std::string> findNotice() override { return std::nullopt; }
  void pause(std::chrono::duration<double>) override { isWaiting = true; }

  HostTransport transport;
  int64_t tickets = 0;
  bool isWaiting = false;
};

} // namespace

std::shared_ptr<Communicator> connectHost(int rank, int size, HostTransport transport) {
  if (rank < 0 || rank >= size || !transport.start || !transport.finish)
    throw Error("a host's transport needs a rank below its size, and both functions");
  return std::make_shared<HostCommunicator>(rank, size, transport);
}

} // namespace sphere::runtime
