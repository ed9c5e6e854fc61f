// A send and its receive meet in a queue. Whichever side polls first then copies the bytes.

#include "runtime/comm/Threads.h"

#include "runtime/Error.h"

#include <condition_variable>
#include <cstring>
#include <deque>
#include <map>

namespace sphere::runtime {
namespace {

struct Meeting {
  enum class State : uint8_t { Open, Copying, Done, GivenUp };
  std::optional<Message> send, receive;
  State state = State::Open;
};

struct Hub {
  std::mutex mutex;
  std::condition_variable changed;
  /// Counts the changes, so that a pause cannot miss one.
  uint64_t version = 0;
  /// By sender, receiver and channel: the meetings at which only one side has arrived.
  std::map<std::tuple<int, int, Channel>, std::deque<std::shared_ptr<Meeting>>> queues;
  std::vector<bool> hasLeft;
  std::optional<std::string> notice;

  void announce() {
    ++version;
    changed.notify_all();
  }
};

class ThreadTransfer final : public Transfer {
public:
  ThreadTransfer(std::shared_ptr<Hub> hub, uint64_t &seenVersion)
      : hub(std::move(hub)), seenVersion(seenVersion) {}

  ~ThreadTransfer() override {
    std::unique_lock lock(hub->mutex);
    for (auto &[peer, meeting] : meetings) {
      hub->changed.wait(lock, [&] { return meeting->state != Meeting::State::Copying; });
      if (meeting->state == Meeting::State::Open)
        meeting->state = Meeting::State::GivenUp;
    }
  }

  /// With the hub locked.
  void join(std::deque<std::shared_ptr<Meeting>> &queue, std::optional<Message> Meeting::*side,
            const Message &message) {
    bool isAwaited = !queue.empty() && !(*queue.front().*side);
    std::shared_ptr<Meeting> meeting =
        isAwaited ? queue.front() : queue.emplace_back(std::make_shared<Meeting>());
    meetings.emplace_back(message.peer, meeting);
    if (isAwaited)
      queue.pop_front();
    *meeting.*side = message;
  }

  std::optional<int> poll() override {
    std::unique_lock lock(hub->mutex);
    seenVersion = hub->version;
    for (auto &[peer, meeting] : meetings)
      if (meeting->state == Meeting::State::Open && meeting->send && meeting->receive)
        copy(*meeting, lock);
    std::erase_if(meetings,
                  [](const auto &entry) { return entry.second->state == Meeting::State::Done; });
    for (auto &[peer, meeting] : meetings)
      if (hub->hasLeft[peer] && !hub->notice)
        throw Error("rank " + std::to_string(peer) + " has left, and its messages will not come");
    return meetings.empty() ? std::nullopt : std::optional(meetings.front().first);
  }

private:
  void copy(Meeting &meeting, std::unique_lock<std::mutex> &lock) {
    if (meeting.send->bytes != meeting.receive->bytes)
      throw Error("a message is not of the size expected: the ranks have not made the same calls");
    meeting.state = Meeting::State::Copying;
    lock.unlock();
    std::memcpy(meeting.receive->data, meeting.send->data, meeting.send->bytes);
    lock.lock();
    meeting.state = Meeting::State::Done;
    hub->announce();
  }

  std::shared_ptr<Hub> hub;
  uint64_t &seenVersion;
  std::vector<std::pair<int, std::shared_ptr<Meeting>>> meetings;
};

class ThreadCommunicator final : public Communicator {
public:
  ThreadCommunicator(std::shared_ptr<Hub> hub, int rank, int size, double timeoutSeconds)
      : Communicator(rank, size, timeoutSeconds), hub(std::move(hub)) {}

  ~ThreadCommunicator() override {
    std::scoped_lock lock(hub->mutex);
    hub->hasLeft[getRank()] = true;
    hub->announce();
  }

private:
  std::unique_ptr<Transfer> post(Channel channel, std::span<const Message> sends,
                                 std::span<const Message> receives) override {
    auto transfer = std::make_unique<ThreadTransfer>(hub, seenVersion);
    std::scoped_lock lock(hub->mutex);
    for (const Message &message : sends)
      transfer->join(hub->queues[{getRank(), message.peer, channel}], &Meeting::send, message);
    for (const Message &message : receives)
      transfer->join(hub->queues[{message.peer, getRank(), channel}], &Meeting::receive, message);
    hub->announce();
    return transfer;
  }

  void sendNotice(const std::string &text) override {
    std::scoped_lock lock(hub->mutex);
    hub->notice = hub->notice.value_or(text);
    hub->announce();
  }

  std::optional<std::string> findNotice() override {
    std::scoped_lock lock(hub->mutex);
    return hub->notice;
  }

  void pause(std::chrono::duration<double>) override {
    std::unique_lock lock(hub->mutex);
    hub->changed.wait_for(lock, std::chrono::milliseconds(50),
                          [&] { return hub->version != seenVersion; });
  }

  std::shared_ptr<Hub> hub;
  uint64_t seenVersion = 0;
};

} // namespace

std::vector<std::shared_ptr<Communicator>> connectThreads(int64_t size, double timeoutSeconds) {
  if (size < 1 || size > kMaxThreadRanks)
    throw Error("a process can hold 1 to " + std::to_string(kMaxThreadRanks) +
                " ranks as threads; start more with mpirun");
  auto hub = std::make_shared<Hub>();
  hub->hasLeft.resize(size);
  std::vector<std::shared_ptr<Communicator>> ends;
  ends.reserve(size);
  for (int rank = 0; rank < size; ++rank)
    ends.push_back(std::make_shared<ThreadCommunicator>(hub, rank, int(size), timeoutSeconds));
  return ends;
}

} // namespace sphere::runtime
