// On two MPI ranks, passes one message of more than 2^31 elements. The sender's pages stay
// untouched but for a few marks, so only the receiver needs the memory.

#include "runtime/HostBuffer.h"
#include "runtime/comm/Mpi.h"

#include <iostream>

using namespace sphere::runtime;

int main() {
  constexpr int64_t kBytes = (int64_t(1) << 31) + 12345;
  constexpr int64_t kMarkStep = 99999989;
  try {
    auto world = connectMpi(nullptr, kDefaultTimeoutSeconds);
    bool sends = world->getRank() == 0;
    HostBuffer buffer(kBytes);
    auto *bytes = buffer.as<uint8_t>();
    for (int64_t at = kBytes - 1; sends && at > 0; at -= kMarkStep)
      bytes[at] = 1 + at / kMarkStep;
    std::vector<Message> message = {{1 - world->getRank(), bytes, kBytes}};
    std::vector<Message> none;
    world->wait(*world->start(Channel::Data, sends ? message : none, sends ? none : message));
    for (int64_t at = kBytes - 1; at > 0; at -= kMarkStep)
      if (bytes[at] != 1 + at / kMarkStep)
        return 1;
    if (sends)
      std::cout << "sent " << world->getBytesSent() << "\n";
    return 0;
  } catch (const std::exception &error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
