// A communicator over a transport of the host's, such as torch.distributed.

#pragma once

#include "runtime/comm/Communicator.h"

namespace sphere::runtime {

/// Each returns null, or the text of an error. The host has time-outs of its own.
struct HostTransport {
  const char *(*start)(int64_t ticket, int32_t channel, const Message *sends, size_t sendCount,
                       const Message *receives, size_t receiveCount);
  /// Blocks until the messages of `ticket` are through.
  const char *(*finish)(int64_t ticket);
};

std::shared_ptr<Communicator> connectHost(int rank, int size, HostTransport transport);

} // namespace sphere::runtime
