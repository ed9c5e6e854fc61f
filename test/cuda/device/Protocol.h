// The emulated GPU is a process of its own, under AddressSanitizer. So its memory is as far from
// the host as a real one's, and any host can use it. The stand-ins talk to it over a socket.

#pragma once

#include <cstdint>

#include <sys/socket.h>

namespace emulation {

/// The descriptor of the socket in the device's process.
inline constexpr int kSocket = 3;

enum class Command : uint64_t {
  /// Replies with the address of `bytes`.
  Allocate,
  Free,
  /// `bytes` follow, for `address`.
  Write,
  /// The reply is followed by `bytes` from `address`.
  Read,
  /// The path of a library of kernels follows. Replies with its handle.
  Load,
  /// The parameters follow, for kernel number `kernel` of the library at `address`. Replies with
  /// the bytes of traffic, if they are counted.
  Launch,
};

struct Request {
  Command command;
  uint64_t address = 0, bytes = 0, kernel = 0, blocks = 0, threads = 0, sharedBytes = 0;
};

template <typename Byte, typename Move> bool moveAll(Byte *data, uint64_t bytes, Move move) {
  for (ssize_t moved = 0; bytes > 0; data += moved, bytes -= moved)
    if (moved = move(data, bytes); moved <= 0)
      return false;
  return true;
}

inline bool sendAll(int socket, const void *data, uint64_t bytes) {
  return moveAll(static_cast<const char *>(data), bytes, [&](const char *from, size_t count) {
    return send(socket, from, count, MSG_NOSIGNAL);
  });
}

inline bool receiveAll(int socket, void *data, uint64_t bytes) {
  return moveAll(static_cast<char *>(data), bytes,
                 [&](char *to, size_t count) { return recv(socket, to, count, 0); });
}

} // namespace emulation
