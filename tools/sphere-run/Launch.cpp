#include "tools/sphere-run/Launch.h"

#include "runtime/Error.h"

#include <iostream>
#include <thread>

namespace sphere::run {

static std::string getMessage(const std::exception &error) {
  return dynamic_cast<const std::bad_alloc *>(&error) ? "out of memory" : error.what();
}

void printError(const std::exception &error) {
  std::string message = getMessage(error);
  // A diagnostic about the graph has its own place and label.
  std::cerr << (message.find("error: ") == std::string::npos ? "sphere-run: error: " : "") +
                   message + "\n";
}

void runAsThreads(const std::vector<std::shared_ptr<runtime::Communicator>> &ends,
                  const std::function<void(const std::shared_ptr<runtime::Communicator> &)> &work) {
  std::mutex mutex;
  std::optional<std::string> first;
  auto runEnd = [&](const std::shared_ptr<runtime::Communicator> &end) {
    try {
      work(end);
    } catch (const std::exception &error) {
      std::scoped_lock lock(mutex);
      auto failure = end->getFailure();
      first = first.value_or(failure ? failure->message : getMessage(error));
      end->abort(getMessage(error));
    }
  };
  {
    std::vector<std::jthread> threads;
    try {
      for (const auto &end : ends)
        threads.emplace_back(runEnd, end);
    } catch (const std::system_error &error) {
      ends[threads.size()]->abort(std::string("cannot start a thread: ") + error.what());
      throw;
    }
  }
  if (first)
    throw Error(*first);
}

// mpirun ends all ranks as soon as one exits with an error, so the others wait for the one that
// prints.
int runAsProcess(runtime::Communicator &communicator, const std::function<void()> &work) {
  try {
    work();
    return 0;
  } catch (const std::exception &error) {
    if (!dynamic_cast<const Error *>(&error))
      communicator.abort(getMessage(error));
    auto failure = communicator.getFailure();
    if (failure ? failure->beganHere : communicator.getRank() == 0)
      printError(failure ? Error(failure->message) : Error(getMessage(error)));
    else
      std::this_thread::sleep_for(std::chrono::seconds(5));
    return 1;
  }
}

} // namespace sphere::run
