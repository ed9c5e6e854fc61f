#pragma once

#include "passes/Passes.h"

#include <map>

namespace sphere::training {

/// How a graph is trained. The IR has no control flow, so what depends on the number of the step is
/// worked out here: which variant of the step runs, and its scalars. Failures throw Error.
class Method {
public:
  /// Takes out of `options` those that it knows.
  explicit Method(std::map<std::string, std::string> &options);

  [[nodiscard]] const std::vector<std::string> &getWeights() const { return weights; }

  [[nodiscard]] int countVariants() const { return 1; }
  /// The passes that turn the user's function into a variant of the step.
  void buildPipeline(mlir::OpPassManager &functions, int variant) const;

  // `step` counts from 0.
  [[nodiscard]] int chooseVariant(int64_t /*step*/) const { return 0; }
  [[nodiscard]] double getScalar(const std::string &name, int64_t step) const;

  double learningRate = 1e-3;

private:
  std::vector<std::string> weights;
  AddOptimiserOptions optimiser;
};

} // namespace sphere::training
