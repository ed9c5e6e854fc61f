// How the messages of a run get from one GPU to another.

#pragma once

#include "runtime/comm/Communicator.h"
#include "runtime/cuda/Context.h"

namespace sphere::runtime::cuda {

/// The highest number by which an option may name a GPU.
inline constexpr int kMaxDevice = 1023;

/// One rank's end, in one context, which is current in every call. It belongs to the communicator
/// that the calls pass, whose turn the caller holds.
class Transport {
public:
  /// Makes what a stream is given next come after the messages.
  using Wait = std::function<void(Handle stream)>;

  explicit Transport(Context &context) : context(context) {}
  virtual ~Transport() = default;

  /// The messages are in device memory, and follow what `stream` has been given so far.
  virtual Wait start(Communicator &communicator, std::span<const Message> sends,
                     std::span<const Message> receives, Handle stream) = 0;
  /// Throws Error if messages that started earlier have failed since.
  virtual void checkHealthy() {}
  /// Ends the messages in flight, so that no stream waits for them for ever.
  virtual void abort() noexcept {}

  /// Waits for `stream`, with the communicator's time-out, and watches for failures meanwhile.
  void synchronise(Communicator &communicator, Handle stream);

  Context &context;
  /// Whether the messages go through `Communicator::start`, which counts them.
  bool usesCommunicator = false;
  /// For example "NCCL 2.28.9".
  std::string description;
  /// Why this is not NCCL, unless it is or the user chose so.
  std::string fallbackReason;
  /// Why its messages are not ordered against those of the host's own communicators, if so.
  std::string orderingProblem;
};

enum class TransportKind : uint8_t { Best, Nccl, Host };

/// The context in which this rank loads its programs.
Context &chooseHome(const Communicator *communicator, std::optional<int> device);

/// All ranks call this. The communicator keeps its transports, and gives them again.
std::shared_ptr<Transport> connectTransport(Communicator &communicator, Context &context,
                                            TransportKind kind);
/// Where the communicator keeps that one. It is null until the ranks have connected.
std::shared_ptr<Transport> &findTransport(Communicator &communicator, TransportKind kind);

/// Polls `isDone`, which may throw, as if it were a message from any other rank.
void waitUntil(Communicator &communicator, const std::function<bool()> &isDone);

} // namespace sphere::runtime::cuda
