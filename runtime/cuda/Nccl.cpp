#include "runtime/cuda/Nccl.h"

#include "runtime/Error.h"

#include <cstdlib>
#include <future>
#include <thread>
#include <utility>

namespace sphere::runtime::cuda {
namespace {

/// How long a rank that leaves gives its last messages, before it drops them.
constexpr std::chrono::seconds kLastMessages(2);

/// Whether the last call on `group` has ended. Throws Error if it or any message has failed.
bool isReady(Handle group) {
  int state = 0;
  Nccl::get().getAsyncError(group, &state);
  Nccl::get().check(state == Nccl::kInProgress ? 0 : state, "a transfer over NCCL");
  return state == 0;
}

void checkStarted(int status, const char *function) {
  Nccl::get().check(status == Nccl::kInProgress ? 0 : status, function);
}

/// Messages run on a stream of their own, beside the kernels between their start and their wait.
class NcclTransport final : public Transport {
public:
  explicit NcclTransport(Context &context)
      : Transport(context), ownStream(context.createStream(/*isUrgent=*/true)),
        owner(context.own(this, [this](Handle) { leave(); })) {
    description = nccl.title;
    orderingProblem = nccl.findOrderingProblem();
  }

  /// `create` starts making the group, and `parent` may be what it waits for.
  void connect(Communicator &communicator, Handle parent,
               const std::function<void(Handle *)> &create) {
    // NCCL's own thread may write the handle at any later time.
    auto made = std::make_shared<Handle>();
    try {
      create(made.get());
      waitUntil(communicator,
                [&] { return (!parent || isReady(parent)) && *made && isReady(*made); });
      group = *made;
      // Between the threads of one process, some versions of NCCL write straight to the receiver.
      context.sharePoolWithPeers();
    } catch (const std::exception &error) {
      retainAfterFailure(made);
      communicator.abort(error.what());
      group = *made;
      abort();
      throw;
    }
  }

  Wait start(Communicator &communicator, std::span<const Message> sends,
             std::span<const Message> receives, Handle stream) override {
    if (sends.empty() && receives.empty())
      return [](Handle) {};
    wasCaptured = wasCaptured || isCapturing(stream);
    Resource event = context.createEvent();
    orderStreams(stream, ownStream.get(), event);
    post(sends, receives);

    // Until then NCCL may not have put its kernel on the stream.
    waitUntil(communicator, [&] { return use(isReady); });
    Driver::get().recordEvent(event.get(), ownStream.get());
    return [event](Handle waiting) { Driver::get().waitForEvent(waiting, event.get(), 0); };
  }

  void checkHealthy() override { use(isReady); }

  void abort() noexcept override {
    std::scoped_lock lock(mutex);
    Handle aborted = std::exchange(group, nullptr);
    if (aborted && wasCaptured)
      abortAside(aborted);
    else if (aborted)
      nccl.abort.call(aborted);
  }

private:
  /// An abort ends the messages at once, but returns only when the host has destroyed every CUDA
  /// graph that holds one. The host may never do that, so it does not wait for long.
  void abortAside(Handle aborted) const noexcept {
    try {
      std::packaged_task<void()> task(
          [&owner = context, aborted] { owner.cleanUp([&] { Nccl::get().abort.call(aborted); }); });
      std::future<void> ended = task.get_future();
      std::thread(std::move(task)).detach();
      ended.wait_for(kLastMessages);
    } catch (const std::exception &) {
      nccl.abort.call(aborted);
    }
  }

  bool use(const std::function<bool(Handle)> &work) {
    std::scoped_lock lock(mutex);
    if (!group)
      throw Error("the NCCL communicator cannot be used after a failure");
    return work(group);
  }

  /// In one group they all advance together, so no order of them can deadlock.
  void post(std::span<const Message> sends, std::span<const Message> receives) {
    use([&](Handle handle) {
      int status = 0;
      auto add = [&](const auto &function, std::span<const Message> messages) {
        for (const Message &message : messages)
          if (message.bytes > 0 && (status == 0 || status == Nccl::kInProgress))
            status = function.call(message.data, message.bytes, Nccl::kByte, message.peer, handle,
                                   ownStream.get());
      };
      nccl.startGroup();
      add(nccl.send, sends);
      add(nccl.receive, receives);
      // Also after a failure: an open group would swallow this thread's later calls.
      int ended = nccl.endGroup.call();
      checkStarted(status, "ncclSend or ncclRecv");
      checkStarted(ended, nccl.endGroup.name);
      return true;
    });
  }

  void leave() noexcept {
    int state = group ? nccl.finalise.call(group) : -1;
    for (auto end = std::chrono::steady_clock::now() + kLastMessages;
         state == Nccl::kInProgress && std::chrono::steady_clock::now() < end;
         nccl.getAsyncError.call(group, &state))
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    if (state == 0)
      nccl.destroy.call(group);
    else
      abort();
  }

  const Nccl &nccl = Nccl::get();
  std::mutex mutex;
  Handle group = nullptr;
  std::atomic<bool> wasCaptured = false;
  Resource ownStream;
  /// Last, so that it goes first.
  Resource owner;
};

} // namespace

Nccl::Nccl()
    : Library("NCCL", {"libnccl.so.2"},
              "install NCCL 2.18 or later, or name its folder in SPHERE_CUDA_LIBRARY_PATH") {
  // Two communicators on one GPU can deadlock unless their kernels start in one order on all ranks.
  // The host may have its own, and this makes NCCL keep to the order of the calls.
  setenv("NCCL_LAUNCH_ORDER_IMPLICIT", "1", /*replace=*/0);
  getVersion(&version);
  title = "NCCL " + std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100) +
          "." + std::to_string(version % 100);
}

const Nccl &Nccl::get() {
  static const Nccl *library = new Nccl;
  return *library;
}

std::string Nccl::findOrderingProblem() const {
  constexpr int kFirstThatOrders = 22600;
  if (version < kFirstThatOrders)
    return title + " is older than 2.26";
  const char *setting = std::getenv("NCCL_LAUNCH_ORDER_IMPLICIT");
  return setting && std::string(setting) == "0" ? "NCCL_LAUNCH_ORDER_IMPLICIT is 0" : "";
}

std::string Nccl::describe(int status) const {
  std::string details = getLastError.call(nullptr);
  return getErrorString.call(status) + (details.empty() ? "" : ": " + details) +
         "; NCCL_DEBUG=WARN shows more";
}

std::shared_ptr<Transport> joinNccl(Communicator &communicator, Context &context,
                                    const Nccl::Id &id) {
  auto transport = std::make_shared<NcclTransport>(context);
  Nccl::Config config;
  transport->connect(communicator, nullptr, [&](Handle *group) {
    checkStarted(Nccl::get().initRank.call(group, communicator.getSize(), id,
                                           communicator.getRank(), &config),
                 Nccl::get().initRank.name);
  });
  return transport;
}

std::shared_ptr<Transport> copyNccl(Communicator &communicator, Context &context, Handle parent) {
  auto transport = std::make_shared<NcclTransport>(context);
  Nccl::Config config;
  transport->connect(communicator, parent, [&](Handle *group) {
    checkStarted(Nccl::get().split.call(parent, 0, communicator.getRank(), group, &config),
                 Nccl::get().split.name);
  });
  return transport;
}

} // namespace sphere::runtime::cuda
