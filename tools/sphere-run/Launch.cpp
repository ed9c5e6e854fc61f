#include "tools/sphere-run/Launch.h"

#include "runtime/AvailableMemory.h"
#include "runtime/Error.h"

#include <future>
#include <iostream>
#include <thread>

namespace sphere::run {

/// What the compiler holds for the smallest graph.
constexpr int64_t kLeastBytesPerRank = int64_t(2) << 20;

static std::string getMessage(const std::exception &error) {
  return dynamic_cast<const std::bad_alloc *>(&error) ? "out of memory" : error.what();
}

static void printError(const std::exception &error) {
  std::string message = getMessage(error);
  // A diagnostic about the graph has its own place and label.
  std::cerr << (message.find("error: ") == std::string::npos ? "sphere-run: error: " : "") +
                   message + "\n";
}

// A launcher ends all ranks as soon as rank 0 has printed and exited.
void printErrorOfRank(const std::exception &error, int rank) {
  if (rank == 0)
    return printError(error);
  std::this_thread::sleep_for(std::chrono::seconds(3));
  printError(Error("rank " + std::to_string(rank) + ": " + getMessage(error)));
}

void runAsThreads(const std::vector<std::shared_ptr<runtime::Communicator>> &ends,
                  const std::function<void(const std::shared_ptr<runtime::Communicator> &)> &work) {
  std::mutex mutex;
  std::optional<std::string> first;
  std::promise<bool> mayStart;
  auto runEnd = [&, fits = mayStart.get_future().share()](const auto &end) {
    try {
      if (fits.get())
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
      // Their stacks now count against the address space.
      runtime::checkMemoryFits(std::ssize(ends) * kLeastBytesPerRank,
                               "planning " + std::to_string(ends.size()) + " ranks as threads");
    } catch (const std::exception &error) {
      mayStart.set_value(false);
      if (threads.size() == ends.size())
        throw;
      throw Error("cannot start " + std::to_string(ends.size()) + " ranks as threads: the limits " +
                  "on memory or processes allow only " + std::to_string(threads.size()));
    }
    mayStart.set_value(true);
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
