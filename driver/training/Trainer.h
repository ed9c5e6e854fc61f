#pragma once

#include "driver/training/Checkpoint.h"
#include "driver/training/Device.h"
#include "driver/training/Method.h"

namespace sphere::training {

/// Owns the weights and the state of a graph, and runs its training step on them. `training.h`
/// gives the rules. Failures throw Error. It is not safe across threads.
class Trainer {
public:
  using Options = std::map<std::string, std::string>;

  /// The ranks call this together. `communicator` may be null.
  Trainer(std::string_view source, const std::string &sourceName, Options options,
          std::shared_ptr<runtime::Communicator> communicator);

  /// The graph's arguments and results that the trainer does not hold.
  [[nodiscard]] const runtime::Signature &getBatch() const { return batch; }
  [[nodiscard]] const HeldTensors &getHeld() const { return held; }
  [[nodiscard]] const runtime::TensorInfo &find(const std::string &name) const;
  [[nodiscard]] const KfacLayers &getKfacLayers() const;
  [[nodiscard]] runtime::Communicator &getCommunicator() const { return *communicator; }

  /// The buffers are in host memory, and have the types of `getBatch`.
  void step(std::span<void *const> inputs, std::span<void *const> outputs);

  std::string read(const std::string &name);
  /// The ranks call these together.
  void write(const std::string &name, std::string_view bytes);
  void save(const std::filesystem::path &path);
  void load(const std::filesystem::path &path);

  [[nodiscard]] int64_t getSteps() const { return steps; }
  [[nodiscard]] double getLearningRate() const { return method->learningRate; }
  void setLearningRate(double rate);

  [[nodiscard]] const std::string &explain() const { return explanation; }
  /// Lines of text, of the compile or else of the last step.
  [[nodiscard]] const std::string &getWarnings() const { return warnings; }

private:
  struct Slot {
    void checkHasValue() const;

    runtime::TensorInfo info;
    Device::Memory memory;
    bool hasValue;
  };

  std::unique_ptr<Program> planVariant(std::string_view source, const std::string &sourceName,
                                       CompileOptions options, int variant);
  void sortTensors();
  void checkClassIndices(std::span<void *const> inputs) const;

  /// Never null: one rank has one of its own.
  std::shared_ptr<runtime::Communicator> communicator;
  std::optional<Method> method;
  std::vector<std::unique_ptr<Program>> variants;
  std::optional<Device> device;
  runtime::Signature batch;
  HeldTensors held;
  std::map<std::string, Slot> slots;
  /// For the arguments that a cross-entropy reads as class indices.
  std::multimap<std::string, int64_t> classCounts;
  int64_t steps = 0;
  std::string explanation, warnings;
  /// The next step gives these, since a host may hold the text of `warnings` until then.
  std::string warningsOfLoad;
};

} // namespace sphere::training
