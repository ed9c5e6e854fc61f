#include "runtime/comm/Communicator.h"

#include "runtime/Error.h"

#include <algorithm>
#include <numeric>
#include <sstream>
#include <thread>

namespace sphere::runtime {

Communicator::Communicator(int rank, int size, double timeoutSeconds)
    : rank(rank), size(size), timeoutSeconds(timeoutSeconds) {
  if (!(timeoutSeconds > 0))
    throw Error("the time-out must be a positive number of seconds");
}

bool Communicator::recordFailure(Failure next) {
  std::scoped_lock lock(failureMutex);
  bool isFirst = !failure;
  if (isFirst)
    failure = std::move(next);
  return isFirst;
}

std::optional<Communicator::Failure> Communicator::getFailure() const {
  std::scoped_lock lock(failureMutex);
  return failure;
}

void Communicator::checkHealthy() const {
  if (std::optional<Failure> earlier = getFailure())
    throw Error("the communicator cannot be used after a failure: " + earlier->message);
}

void Communicator::abort(std::string_view reason) noexcept {
  try {
    std::string message = "rank " + std::to_string(rank) + ": " + std::string(reason);
    if (size > 1 && recordFailure({message, /*beganHere=*/true}))
      sendNotice(message);
  } catch (...) { // NOLINT(bugprone-empty-catch): the other ranks then time out.
  }
}

std::unique_ptr<Transfer> Communicator::start(Channel channel, std::span<const Message> sends,
                                              std::span<const Message> receives) {
  checkHealthy();
  if (channel == Channel::Data)
    countSent(sends);
  return post(channel, sends, receives);
}

void Communicator::countSent(std::span<const Message> sends) {
  for (const Message &message : sends)
    bytesSent += message.bytes;
}

void Communicator::wait(Transfer &transfer) {
  auto begin = std::chrono::steady_clock::now();
  try {
    while (std::optional<int> peer = transfer.poll()) {
      if (std::optional<std::string> notice = findNotice()) {
        // What the failed rank sent before its notice may be all that was missing.
        if (!transfer.poll())
          return;
        recordFailure({*notice, /*beganHere=*/false});
        throw Error(*notice);
      }
      checkHealthy();
      std::chrono::duration<double> waited = std::chrono::steady_clock::now() - begin;
      if (waited.count() > timeoutSeconds) {
        std::ostringstream message;
        message << "timed out after " << timeoutSeconds << " s of waiting for "
                << (*peer == kAnyPeer ? "another rank" : "rank " + std::to_string(*peer))
                << ", which has died, stalled or not made the same call";
        throw Error(message.str());
      }
      if (*peer != kAnyPeer)
        pause(waited);
      else if (waited < std::chrono::milliseconds(1))
        std::this_thread::yield();
      else
        std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  } catch (const std::exception &error) {
    abort(error.what());
    throw;
  }
}

std::vector<int> Communicator::listOthers() const {
  std::vector<int> others(size - 1);
  std::iota(others.begin(), others.end(), 1);
  return others;
}

void Communicator::send(const std::vector<int> &peers, std::string text) {
  auto content = std::make_shared<std::pair<int64_t, std::string>>(text.size(), std::move(text));
  std::vector<Message> messages;
  for (int peer : peers) {
    messages.push_back({peer, &content->first, sizeof(int64_t)});
    messages.push_back({peer, content->second.data(), content->first});
  }
  try {
    wait(*start(Channel::Control, messages, {}));
  } catch (...) {
    retainAfterFailure(content);
    throw;
  }
}

std::vector<std::string> Communicator::receive(const std::vector<int> &peers) {
  auto content = std::make_shared<std::pair<std::vector<int64_t>, std::vector<std::string>>>(
      peers.size(), peers.size());
  auto &[lengths, texts] = *content;
  std::vector<Message> messages;
  messages.reserve(peers.size());
  try {
    for (size_t i = 0; i < peers.size(); ++i)
      messages.push_back({peers[i], &lengths[i], sizeof(int64_t)});
    wait(*start(Channel::Control, {}, messages));
    for (size_t i = 0; i < peers.size(); ++i) {
      texts[i].resize(lengths[i]);
      messages[i] = {peers[i], texts[i].data(), lengths[i]};
    }
    wait(*start(Channel::Control, {}, messages));
  } catch (...) {
    retainAfterFailure(content);
    throw;
  }
  return std::move(texts);
}

std::vector<std::string> Communicator::gather(const std::string &text) {
  if (rank != 0) {
    send({0}, text);
    return {};
  }
  std::vector<std::string> texts = receive(listOthers());
  texts.insert(texts.begin(), text);
  return texts;
}

std::string Communicator::broadcast(std::string text) {
  if (rank != 0)
    return receive({0}).front();
  send(listOthers(), text);
  return text;
}

void Communicator::agree(const std::function<void()> &work) {
  std::string problem;
  try {
    work();
  } catch (const std::bad_alloc &) {
    problem = "out of memory";
  } catch (const std::exception &error) {
    if (hasFailed())
      throw;
    problem = error.what();
  }
  std::vector<std::string> problems = gather(problem);
  auto first =
      std::ranges::find_if(problems, [](const std::string &text) { return !text.empty(); });
  std::string verdict;
  if (first != problems.end())
    verdict = std::ranges::count(problems, *first) == size
                  ? *first
                  : "rank " + std::to_string(first - problems.begin()) + ": " + *first;
  if (verdict = broadcast(verdict); !verdict.empty())
    throw Error(verdict);
}

void retainAfterFailure(std::shared_ptr<void> memory) {
  static std::mutex mutex;
  static auto *retained = new std::vector<std::shared_ptr<void>>;
  std::scoped_lock lock(mutex);
  retained->push_back(std::move(memory));
}

} // namespace sphere::runtime
