#include "runtime/comm/Mpi.h"

#include "runtime/Error.h"
#include "runtime/comm/Launcher.h"
#include "runtime/comm/MpiLibrary.h"

#include <array>
#include <bit>
#include <cstdlib>
#include <thread>

#include <unistd.h>

namespace sphere::runtime {
namespace {

using Handle = MpiLibrary::Handle;

constexpr int kControlTag = 1;
constexpr int kNoticeTag = 2;
/// MPI counts in an int, so a longer message travels in parts.
constexpr int64_t kLongestPart = int64_t(1) << 30;

/// After a failure some rank may never reach MPI_Finalize, and the others would hang in it.
std::atomic<bool> hasAnyFailed = false;

bool isFinalized(const MpiLibrary &mpi) {
  int flag = 0;
  mpi.finalized(&flag);
  return flag != 0;
}

/// A library that does not understand its launcher makes a world of each process alone.
void checkWorldIsLaunchers(const MpiLibrary &mpi) {
  std::optional<Launcher> launcher = Launcher::find();
  int size = 0;
  mpi.check(mpi.commSize(mpi.world, &size), "count the ranks");
  if (launcher && size == 1 && launcher->size.value_or(1) > 1)
    throw Error("the launcher started " + std::to_string(launcher->size.value_or(1)) +
                " ranks, but " + mpi.file +
                " sees only this one; set SPHERE_MPI_LIBRARY to the "
                "launcher's own libmpi.so, or give srun the --mpi option that suits this one");
}

void startUnlessRunning(const MpiLibrary &mpi, bool mayStart) {
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  int flag = 0;
  mpi.initialized(&flag);
  if (isFinalized(mpi) || (!flag && !mayStart))
    throw Error(flag ? "MPI has been finalized" : "MPI has not been initialized");
  if (flag)
    return;
  mpi.check(mpi.initThread(nullptr, nullptr, MpiLibrary::kMultiple, &flag), "start");
  static const pid_t starter = getpid();
  on_exit(
      [](int status, void *) {
        if (status == 0 && !hasAnyFailed && getpid() == starter && !isFinalized(MpiLibrary::get()))
          MpiLibrary::get().finalize();
      },
      nullptr);
  checkWorldIsLaunchers(mpi);
}

/// A destructor on a thread that may not call MPI leaves its objects to MPI_Finalize.
template <typename Free> void freeIfAllowed(const MpiLibrary &mpi, Free free) noexcept {
  try {
    if (isFinalized(mpi))
      return;
    std::unique_lock turn = mpi.takeTurn();
    free();
  } catch (...) { // NOLINT(bugprone-empty-catch)
  }
}

class MpiTransfer final : public Transfer {
public:
  ~MpiTransfer() override {
    for (Request &request : requests) {
      hasAnyFailed = true;
      if (request.isReceive)
        freeIfAllowed(mpi, [&] {
          mpi.cancel(&request.handle);
          mpi.requestFree(&request.handle);
        });
    }
  }

  /// `begin` starts an operation, given the place for its request.
  template <typename Begin> void add(int peer, bool isReceive, Begin begin) {
    requests.reserve(std::bit_ceil(requests.size() + 1));
    std::unique_lock turn = mpi.takeTurn();
    Handle handle = 0;
    mpi.check(begin(&handle), "start a message");
    requests.push_back({handle, peer, isReceive});
  }

  std::optional<int> poll() override {
    std::unique_lock turn = mpi.takeTurn();
    while (!requests.empty()) {
      int isDone = 0;
      int code = mpi.test(&requests.back().handle, &isDone, &status);
      if (code == 0 && !isDone)
        return requests.back().peer;
      requests.pop_back();
      mpi.check(code, "pass a message");
    }
    return std::nullopt;
  }

private:
  struct Request {
    Handle handle;
    int peer;
    bool isReceive;
  };

  const MpiLibrary &mpi = MpiLibrary::get();
  std::vector<Request> requests;
  MpiLibrary::Status status{};
};

class MpiCommunicator final : public Communicator {
public:
  MpiCommunicator(Handle parent, int rank, int size, double timeoutSeconds)
      : Communicator(rank, size, timeoutSeconds) {
    try {
      MpiTransfer copying;
      copying.add((rank + 1) % size, false,
                  [&](Handle *request) { return mpi.commIdup(parent, &state->handle, request); });
      wait(copying);
    } catch (const Error &) {
      retainAfterFailure(state);
      throw Error("not every rank of the MPI communicator joined within the time-out");
    }
    std::unique_lock turn = mpi.takeTurn();
    mpi.check(mpi.commSetErrhandler(state->handle, mpi.returnErrors), "set up");
    isReady = true;
  }

  ~MpiCommunicator() override {
    if (!hasFailed())
      freeIfAllowed(mpi, [&] {
        mpi.commFree(&state->handle);
        state.reset();
      });
    if (state && !isFinalized(mpi))
      retainAfterFailure(state);
  }

private:
  static constexpr int kNoticeBytes = 2000;

  /// What MPI may still write or read after a failure.
  struct State {
    Handle handle = 0;
    std::array<char, kNoticeBytes> outgoing{};
  };

  std::unique_ptr<Transfer> post(Channel channel, std::span<const Message> sends,
                                 std::span<const Message> receives) override {
    if (isFinalized(mpi))
      throw Error("MPI has been finalized");
    auto transfer = std::make_unique<MpiTransfer>();
    int tag = channel == Channel::Data ? kMpiDataTag : kControlTag;
    auto add = [&](const Message &message, bool isReceive, auto begin) {
      for (int64_t at = 0; at < message.bytes; at += kLongestPart)
        transfer->add(message.peer, isReceive, [&](Handle *request) {
          return begin(static_cast<char *>(message.data) + at,
                       int(std::min(kLongestPart, message.bytes - at)), mpi.byte, message.peer, tag,
                       state->handle, request);
        });
    };
    for (const Message &message : receives)
      add(message, true, mpi.irecv);
    for (const Message &message : sends)
      add(message, false, mpi.isend);
    return transfer;
  }

  void sendNotice(const std::string &text) override {
    hasAnyFailed = true;
    if (!isReady || isFinalized(mpi))
      return;
    std::unique_lock turn = mpi.takeTurn();
    auto length = int(text.copy(state->outgoing.data(), kNoticeBytes));
    for (int peer = 0; peer < getSize(); ++peer)
      if (Handle request = 0;
          peer != getRank() && mpi.isend(state->outgoing.data(), length, mpi.byte, peer, kNoticeTag,
                                         state->handle, &request) == 0)
        mpi.requestFree(&request);
  }

  // A standing receive would still be open when a host finalizes MPI before it frees this.
  std::optional<std::string> findNotice() override {
    std::unique_lock turn = mpi.takeTurn();
    MpiLibrary::Status status{};
    int hasCome = 0;
    if (isReady && !notice)
      mpi.check(mpi.iprobe(mpi.anySource, kNoticeTag, state->handle, &hasCome, &status),
                "pass a message");
    if (hasCome) {
      hasAnyFailed = true;
      std::array<char, kNoticeBytes + 1> text{};
      mpi.check(mpi.recv(text.data(), kNoticeBytes, mpi.byte, mpi.anySource, kNoticeTag,
                         state->handle, &status),
                "pass a message");
      notice = text.data();
    }
    return notice;
  }

  /// Ranks may outnumber the cores, so a wait never just spins.
  void pause(std::chrono::duration<double> waited) override {
    if (waited < std::chrono::milliseconds(100))
      std::this_thread::yield();
    else
      std::this_thread::sleep_for(std::chrono::microseconds(20));
  }

  const MpiLibrary &mpi = MpiLibrary::get();
  std::shared_ptr<State> state = std::make_shared<State>();
  bool isReady = false;
  std::optional<std::string> notice;
};

std::shared_ptr<Communicator> copyCommunicator(Handle parent, double timeoutSeconds) {
  const MpiLibrary &mpi = MpiLibrary::get();
  int isInter = 0;
  int rank = 0;
  int size = 0;
  {
    std::unique_lock turn = mpi.takeTurn();
    mpi.check(mpi.commIsInter(parent, &isInter), "describe the communicator");
    mpi.check(mpi.commRank(parent, &rank), "give the rank");
    mpi.check(mpi.commSize(parent, &size), "count the ranks");
  }
  if (isInter)
    throw Error("the MPI communicator joins two groups, but a mesh needs an intracommunicator");
  return std::make_shared<MpiCommunicator>(parent, rank, size, timeoutSeconds);
}

} // namespace

std::shared_ptr<Communicator> connectMpi(void *communicator, double timeoutSeconds) {
  const MpiLibrary &mpi = MpiLibrary::get();
  startUnlessRunning(mpi, /*mayStart=*/!communicator);
  return copyCommunicator(communicator ? mpi.readCommunicator(communicator) : mpi.world,
                          timeoutSeconds);
}

std::shared_ptr<Communicator> connectFortranMpi(int32_t communicator, double timeoutSeconds) {
  const MpiLibrary &mpi = MpiLibrary::get();
  startUnlessRunning(mpi, /*mayStart=*/false);
  return copyCommunicator(mpi.readFortranCommunicator(communicator), timeoutSeconds);
}

} // namespace sphere::runtime
