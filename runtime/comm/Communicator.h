// How ranks talk. A transport supplies messages between pairs of ranks; the time-out, the spreading
// of failures and the few control collectives are the same for all, and are built here.

#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace sphere::runtime {

namespace cuda {
class Transport;
}

inline constexpr double kDefaultTimeoutSeconds = 600;
/// What a transfer on a device waits for: it cannot tell the rank, and nothing wakes the host.
inline constexpr int kAnyPeer = -1;

/// Between two ranks, the messages of a channel match in the order in which they are started.
enum class Channel : uint8_t {
  /// The tensors of a run. Only these bytes count as sent.
  Data,
  /// Agreements, reports and files.
  Control,
};

struct Message {
  int peer;
  void *data;
  int64_t bytes;
};

/// Messages in flight. Destroying it gives up those that are not through.
class Transfer {
public:
  virtual ~Transfer() = default;
  /// Advances the messages, and returns a peer that one is still waiting for.
  virtual std::optional<int> poll() = 0;
};

/// One rank's end. Failures throw Error, and after one in a transfer, every later call does.
class Communicator {
public:
  virtual ~Communicator() = default;

  [[nodiscard]] int getRank() const { return rank; }
  [[nodiscard]] int getSize() const { return size; }
  /// On the data channel, since the start.
  [[nodiscard]] int64_t getBytesSent() const { return bytesSent; }

  /// For data that goes past `start`, from device to device.
  void countSent(std::span<const Message> sends);

  /// To be held over a whole run or compile, so that the messages of two do not mix.
  std::unique_lock<std::mutex> takeTurn() { return std::unique_lock(turn); }

  std::unique_ptr<Transfer> start(Channel channel, std::span<const Message> sends,
                                  std::span<const Message> receives);
  void wait(Transfer &transfer);

  /// Makes the other ranks fail with `reason`, instead of waiting for this one.
  void abort(std::string_view reason) noexcept;
  void checkHealthy() const;
  [[nodiscard]] bool hasFailed() const { return getFailure().has_value(); }

  struct Failure {
    /// It names the rank at which the failure began.
    std::string message;
    bool beganHere;
  };
  [[nodiscard]] std::optional<Failure> getFailure() const;

  // Every rank calls these, in the same order.
  /// Rank 0 gets the texts of all ranks, and the others nothing.
  std::vector<std::string> gather(const std::string &text);
  std::string broadcast(std::string text);
  /// Runs `work`. If it throws on any rank, all throw the lowest such rank's error, and can go on.
  void agree(const std::function<void()> &work);

  /// This rank's share of its machine's cores, once `shareCores` has found it; else 0.
  std::atomic<int> shareOfCores = 0;
  /// For graphs on GPUs, once they are made: the best one, and the one through host memory.
  std::array<std::shared_ptr<cuda::Transport>, 2> deviceTransports;

protected:
  Communicator(int rank, int size, double timeoutSeconds);

  virtual std::unique_ptr<Transfer> post(Channel channel, std::span<const Message> sends,
                                         std::span<const Message> receives) = 0;
  virtual void sendNotice(const std::string &text) = 0;
  /// What another rank gave to `sendNotice`.
  virtual std::optional<std::string> findNotice() = 0;
  /// Between two polls of a wait that has lasted `waited`.
  virtual void pause(std::chrono::duration<double> waited) = 0;

private:
  /// Returns whether this is the first failure.
  bool recordFailure(Failure next);
  void send(const std::vector<int> &peers, std::string text);
  std::vector<std::string> receive(const std::vector<int> &peers);
  [[nodiscard]] std::vector<int> listOthers() const;

  int rank;
  int size;
  double timeoutSeconds;
  std::atomic<int64_t> bytesSent = 0;
  std::mutex turn;
  mutable std::mutex failureMutex;
  std::optional<Failure> failure;
};

/// Keeps memory for good that the messages of a failed transfer may still reach.
void retainAfterFailure(std::shared_ptr<void> memory);

} // namespace sphere::runtime
