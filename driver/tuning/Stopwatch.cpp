#include "driver/tuning/Stopwatch.h"

#include "llvm/Support/xxhash.h"

#include <algorithm>
#include <cmath>

namespace sphere::tuning {

/// A quick kernel is repeated, since its first run finds the caches filled by the other.
static constexpr double kLeastTurnSeconds = 2e-3;
/// The challenger may lose one round in so many.
static constexpr int kRoundsForEachLoss = 6;

double Stopwatch::time(const std::string &name, const std::function<double()> &run) {
  if (seed) {
    run();
    if (firstName.empty())
      firstName = name;
    double chance = double(llvm::xxh3_64bits(name + std::to_string(*seed)) % 1000) / 1000;
    double seconds = *seed == 0 || name == firstName ? 1 : 0.5 + 0.4 * chance;
    madeUpSeconds += seconds;
    return seconds;
  }
  double best = INFINITY;
  for (double end = getElapsed() + kLeastTurnSeconds; best == INFINITY || getElapsed() < end;)
    best = std::min(best, run());
  return best;
}

double Stopwatch::getElapsed() const {
  return seed ? madeUpSeconds
              : std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double Race::getGain() const { return std::ranges::min(holder) / std::ranges::min(challenger); }

bool Race::isGainBeyondNoise() const {
  int64_t rounds = std::ssize(holder);
  int64_t losses = 0;
  for (int64_t round = 0; round < rounds; ++round)
    losses += challenger[round] >= holder[round] ? 1 : 0;
  return rounds >= kLeastRounds && losses <= rounds / kRoundsForEachLoss && getGain() >= kLeastGain;
}

} // namespace sphere::tuning
