#include "tools/sphere-run/Interruption.h"

#include <algorithm>
#include <csignal>
#include <tuple>

#include <unistd.h>

namespace sphere::run {
namespace {

struct Signal {
  int number;
  const char *name;
};
constexpr std::array<Signal, 3> kSignals = {
    {{SIGINT, "SIGINT"}, {SIGTERM, "SIGTERM"}, {SIGHUP, "SIGHUP"}}};
/// Tools such as `timeout` send one request twice, to the process and to its group.
constexpr int64_t kEchoMilliseconds = 250;

std::atomic<int> noted = 0;
std::atomic<int64_t> firstMilliseconds = 0;

std::mutex guardMutex;
int guardCount = 0;

void handle(int number) {
  int savedError = errno;
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  if (int64_t first = 0; firstMilliseconds.compare_exchange_strong(first, now)) {
    noted = number;
    constexpr std::string_view kNotice =
        "\nsphere-run: stopping after this step; press Ctrl-C again to stop at once\n";
    if (number == SIGINT && isatty(STDERR_FILENO))
      std::ignore = write(STDERR_FILENO, kNotice.data(), kNotice.size());
  } else if (now - first > kEchoMilliseconds) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
  errno = savedError;
}

/// A signal that `nohup` or a shell has told the process to ignore stays ignored.
void setHandlers(void (*handler)(int)) {
  for (Signal signal : kSignals) {
    struct sigaction action{};
    if (sigaction(signal.number, nullptr, &action); action.sa_handler == SIG_IGN)
      continue;
    action = {};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    sigaction(signal.number, &action, nullptr);
  }
}

} // namespace

InterruptionGuard::InterruptionGuard() {
  std::scoped_lock lock(guardMutex);
  if (guardCount++ == 0)
    setHandlers(handle);
  // A pipe whose reader has left then fails the write, as a full disk does.
  std::signal(SIGPIPE, SIG_IGN);
}

InterruptionGuard::~InterruptionGuard() {
  std::scoped_lock lock(guardMutex);
  if (--guardCount == 0)
    setHandlers(SIG_DFL);
}

bool agreeOnInterruption(runtime::Communicator &communicator) {
  if (communicator.getSize() == 1)
    return noted != 0;
  std::vector<std::string> all = communicator.gather(noted ? std::string(1, char(noted)) : "");
  std::string verdict = communicator.broadcast(all.empty() ? "" : std::ranges::max(all));
  if (!verdict.empty())
    noted = int(static_cast<unsigned char>(verdict.front()));
  return !verdict.empty();
}

int getInterruption() { return noted; }

std::string nameInterruption() {
  return std::ranges::find(kSignals, noted.load(), &Signal::number)->name;
}

} // namespace sphere::run
