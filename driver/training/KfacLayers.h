#pragma once

#include "driver/training/Checkpoint.h"
#include "passes/kfac/Step.h"
#include "runtime/plan/Plan.h"

namespace sphere::training {

class Trainer;

/// What a trainer tells its host about the layers of K-FAC. Failures throw Error.
class KfacLayers {
public:
  /// The bytes of a step's reports, by name.
  using Reports = std::map<std::string, std::vector<std::byte>>;

  explicit KfacLayers(const kfac::Model &model);

  /// A line for each weight.
  [[nodiscard]] const std::string &explain() const { return explanation; }

  /// Notes the times of a step that has run, and returns its warnings. `timeline` may be empty.
  std::string observe(int64_t step, const runtime::Plan &plan, const runtime::Timeline &timeline,
                      Reports &reports);

  /// Picks out of `state` that of each layer for which older checkpoints have none.
  [[nodiscard]] std::vector<OptionalState>
  listOptionalState(llvm::ArrayRef<runtime::TensorInfo> state) const;
  /// A line for each layer that keeps its plain gradient, since a checkpoint had no state for it.
  [[nodiscard]] std::string warnOfPlainLayers(Trainer &trainer) const;

  /// The numbers of all packed inverses: layer by layer, those of A and then those of G.
  [[nodiscard]] size_t countInverses() const;
  void checkCount(size_t count) const;

  // The ranks call these together, and all get the same.
  [[nodiscard]] std::string report(Trainer &trainer) const;
  [[nodiscard]] std::vector<double> exportInverses(Trainer &trainer) const;
  void importInverses(Trainer &trainer, std::span<const double> inverses) const;

private:
  struct Layer {
    std::string name;
    int64_t blocks, inputs, outputs, owner;
    bool mayLackState;
  };

  struct Time {
    double seconds = 0;
    int64_t steps = 0;
  };

  [[nodiscard]] std::string reportCosts(Trainer &trainer, const Layer &layer) const;

  std::vector<Layer> layers;
  std::string explanation;
  /// By the note of a layer's phase.
  std::map<std::string, Time> times;
};

} // namespace sphere::training
