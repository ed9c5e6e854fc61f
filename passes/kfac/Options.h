// The options of K-FAC, which docs/reference/kfac.md explains.

#pragma once

#include "dialect/ir/Dialect.h"

#include <map>

namespace sphere::kfac {

enum class Strategy : uint8_t { All, Each, Root, Cost };

struct Damping {
  /// The share of the way to `last` that each update covers.
  [[nodiscard]] double getRate(int64_t warmUpSteps) const {
    return 2 * std::log10(first / last) / double(warmUpSteps);
  }

  double first = 0.03;
  double last = 0.03;
};

struct Options {
  static bool isName(llvm::StringRef name);
  static std::string listNames();

  /// These two return what is wrong, or an empty string.
  [[nodiscard]] std::string set(llvm::StringRef name, llvm::StringRef value);
  [[nodiscard]] std::string checkTogether() const;

  // What the graph of a step depends on.
  double kroneckerDecay = 0.99;
  bool usesPi = false;
  bool usesEigenvalues = false;
  double learningRateFactor = 1;
  double clip = 0.001;
  Strategy strategy = Strategy::All;
  bool ownersPrecondition = false;
  std::vector<std::string> disabledLayers;
  /// The name of an argument, by that of a layer.
  std::map<std::string, std::string> positionWeights;
  /// The mesh axis whose last ranks do nothing but K-FAC; empty without such a group.
  std::string group;

  // The schedule, which the host follows.
  Damping ofInputs, ofErrors;
  int64_t warmUpSteps = 100;
  Shape updateIntervals = {1};
  int64_t updateIntervalSteps = 0;
  int64_t computeInterval = 1;
  Shape toggleEpochs;
  int64_t stepsPerEpoch = 1;
};

} // namespace sphere::kfac
