#include "tools/sphere-run/Progress.h"

#include "llvm/Support/FormatVariadic.h"

#include <iostream>

#include <sys/ioctl.h>
#include <unistd.h>

namespace sphere::run {
namespace {

constexpr std::chrono::milliseconds kBetweenBars(100);
constexpr std::chrono::seconds kBetweenLines(10);
constexpr int64_t kMostLines = 20;
constexpr int64_t kLongestBar = 30;
constexpr const char *kClearLine = "\r\x1B[K";

bool canDrawOver() {
  const char *kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) && !(kind && std::string_view(kind) == "dumb");
}

int64_t countColumns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/// As in "4:05" or "1:04:05".
std::string formatDuration(double time) {
  int64_t seconds = std::llround(time);
  if (seconds < 3600)
    return llvm::formatv("{0}:{1,0+2}", seconds / 60, seconds % 60);
  return llvm::formatv("{0}:{1,0+2}:{2,0+2}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

} // namespace

Progress::Progress(int64_t total) : total(total), isOnTerminal(canDrawOver()) {
  if (isOnTerminal)
    draw();
}

// NOLINTNEXTLINE(bugprone-exception-escape): it can only run out of memory.
Progress::~Progress() {
  if (!isOnTerminal)
    return;
  draw();
  std::cerr << "\n";
}

void Progress::update(int64_t steps) {
  done = steps;
  Clock::time_point now = Clock::now();
  if (isOnTerminal ? now - shownAt < kBetweenBars
                   : now - shownAt < kBetweenLines || (done - shownSteps) * kMostLines < total)
    return;
  shownAt = now;
  shownSteps = done;
  if (isOnTerminal)
    draw();
  else
    std::cerr << "sphere-run: " + describe() + "\n";
}

void Progress::print(const std::string &lines) {
  if (lines.empty())
    return;
  std::cerr << (isOnTerminal ? kClearLine : "") + lines;
  if (isOnTerminal)
    draw();
}

std::string Progress::describe() const {
  double seconds = std::chrono::duration<double>(Clock::now() - start).count();
  std::string text = llvm::formatv("step {0}/{1} ({2}%) after {3}", done, total, 100 * done / total,
                                   formatDuration(seconds));
  if (done > 0 && done < total)
    text += ", " + formatDuration(seconds / double(done) * double(total - done)) + " left";
  return text;
}

void Progress::draw() {
  // A line that wraps could not be drawn over.
  int64_t columns = countColumns() - 1;
  std::string text = describe();
  if (int64_t length = std::min(kLongestBar, columns - std::ssize(text) - 3); length > 0) {
    int64_t filled = length * done / total;
    text = "[" + std::string(filled, '#') + std::string(length - filled, '-') + "] " + text;
  }
  std::cerr << kClearLine + text.substr(0, columns);
}

} // namespace sphere::run
