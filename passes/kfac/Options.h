// This file holds the options of K-FAC, and reads them from text. docs/reference/kfac.md explains
// what each one does.

#pragma once

#include "dialect/ir/Dialect.h"

#include <map>

namespace sphere::kfac {

enum class Strategy : uint8_t { All, Each, Root, Cost };

struct Damping {
  /// Returns the share of the remaining way to `last` that each update covers.
  [[nodiscard]] double getRate(int64_t warmUpSteps) const {
    return 2 * std::log10(first / last) / double(warmUpSteps);
  }

  double first = 0.03;
  double last = 0.03;
};

struct Options {
  static bool isName(llvm::StringRef name);
  static std::string listNames();

  /// These two return a message that says what is wrong, or an empty string if nothing is.
  [[nodiscard]] std::string set(llvm::StringRef name, llvm::StringRef value);
  [[nodiscard]] std::string checkTogether() const;

  // These options change the graph of a step.
  double kroneckerDecay = 0.99;
  bool usesPi = false;
  bool usesEigenvalues = false;
  double learningRateFactor = 1;
  double clip = 0.001;
  int64_t degreeBands = 16;
  Strategy strategy = Strategy::All;
  bool ownersPrecondition = false;
  std::vector<std::string> disabledLayers;
  /// Maps the name of a layer to that of the argument which weighs its positions.
  std::map<std::string, std::string> positionWeights;
  /// This names the mesh axis whose last ranks do nothing but K-FAC, or is empty if there is none.
  std::string group;

  // These options do not change the graph. The trainer follows them from step to step.
  Damping ofInputs, ofErrors;
  int64_t warmUpSteps = 100;
  Shape updateIntervals = {1};
  int64_t updateIntervalSteps = 0;
  int64_t computeInterval = 1;
  Shape toggleEpochs;
  int64_t stepsPerEpoch = 1;
};

} // namespace sphere::kfac
