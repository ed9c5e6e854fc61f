#pragma once

#include "driver/training/KfacLayers.h"
#include "driver/training/KfacSchedule.h"
#include "passes/Passes.h"

#include <map>

namespace sphere::training {

/// How a graph is trained. The IR has no control flow, so what depends on the number of the step is
/// worked out here: which variant of the step runs, and its scalars. Failures throw Error.
class Method {
public:
  static std::vector<std::string> listOptions();

  /// Takes out of `options` those that it knows.
  explicit Method(std::map<std::string, std::string> &options);

  [[nodiscard]] const std::vector<std::string> &getWeights() const { return weights; }

  [[nodiscard]] int countVariants() const {
    return schedule ? int(schedule->getVariants().size()) : 1;
  }
  /// Turns the user's function into a variant of the step.
  mlir::LogicalResult rewrite(mlir::func::FuncOp function, int variant);

  // `step` counts from 0.
  [[nodiscard]] int chooseVariant(int64_t step) const {
    return schedule ? schedule->chooseVariant(step) : 0;
  }
  [[nodiscard]] double getScalar(const std::string &name, int64_t step) const;

  double learningRate = 1e-3;
  /// With K-FAC, once a variant has been made.
  std::optional<KfacLayers> kfacLayers;

private:
  std::vector<std::string> weights;
  AddOptimiserOptions optimiser;
  std::optional<KfacSchedule> schedule;
};

} // namespace sphere::training
