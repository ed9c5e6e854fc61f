#pragma once

#include <chrono>
#include <string>

namespace sphere::run {

/// Shows on the standard error how far a rollout has come. A terminal gets a bar that is drawn
/// over. A log gets a line now and then: none in the first seconds, and at most 20.
class Progress {
public:
  explicit Progress(int64_t total);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress();

  void update(int64_t steps);
  /// Prints whole lines above the bar.
  void print(const std::string &lines);

private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] std::string describe() const;
  void draw();

  int64_t total;
  bool isOnTerminal;
  int64_t done = 0;
  Clock::time_point start = Clock::now();
  int64_t shownSteps = 0;
  Clock::time_point shownAt = start;
};

} // namespace sphere::run
