// How the tuner measures, and when it believes a difference. Other work on the machine only ever
// adds to a time, and comes in bursts, so two kernels take turns and are compared round by round.

#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace sphere::tuning {

class Stopwatch {
public:
  /// For tests, a seed makes up the times, and with them the time that has passed. With the seed 0
  /// all are equal. With any other, all schedules beat the first that was timed.
  explicit Stopwatch(std::optional<int> seed) : seed(seed) {}

  /// Returns the seconds that `run` reports for itself. It follows the schedule called `name`.
  double time(const std::string &name, const std::function<double()> &run);
  [[nodiscard]] double getElapsed() const;

private:
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  std::optional<int> seed;
  std::string firstName;
  double madeUpSeconds = 0;
};

/// The times of two kernels, with one entry for each round.
struct Race {
  /// How many times as fast the challenger is, by the best times.
  [[nodiscard]] double getGain() const;
  [[nodiscard]] bool isGainBeyondNoise() const;

  std::vector<double> holder, challenger;
};

/// A smaller gain comes and goes with the places of the code and the tensors in memory.
inline constexpr double kLeastGain = 1.03;
inline constexpr int kLeastRounds = 5;

} // namespace sphere::tuning
