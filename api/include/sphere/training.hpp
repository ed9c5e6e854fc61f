/// @file
/// The C++20 interface for training. It is a thin layer over training.h, whose functions give the
/// full rules for each call. A call that fails throws sphere::Error.

#pragma once

#include "sphere/program.hpp"
#include "sphere/training.h"

namespace sphere {
inline namespace v1 {

/// Trains the weights of a graph whose first result is its loss.
///
/// A trainer compiles a whole training step: the gradients, the optimiser and the update. It holds
/// the weights and the optimiser's state where the step runs, and updates them in place. It can be
/// moved but not copied, and is for one thread at a time.
///
/// On a mesh, every tensor that you pass or receive is this rank's shard. All ranks must call the
/// constructor, step(), set(), setLearningRate(), save(), load(), kfacReport(), exportInverses()
/// and importInverses() together, and in the same order.
class Trainer {
public:
  /// Compiles `source`, which is MLIR text or bytecode, into a trainer.
  ///
  /// `training` names the arguments to train and sets up the optimiser, as in
  /// `{"weights=w,b", "optimiser=sgd", "momentum=0.9"}`. In `options`, the fields `derive`, `wrt`,
  /// `gradients` and `workspace` must keep their defaults. Errors in the graph are reported as
  /// lying in a file called `sourceName`.
  ///
  /// The weights have no values yet. Give them some with set() or load().
  Trainer(std::string_view source, const std::vector<std::string> &training,
          const Options &options = {}, const std::string &sourceName = "<graph>")
      : handle(nullptr, sphere_trainer_destroy) {
    std::vector<std::string> words = detail::spell(options);
    words.insert(words.end(), training.begin(), training.end());
    sphere_trainer *trainer = nullptr;
    detail::check(sphere_trainer_create(
        source.data(), source.size(), sourceName.c_str(), detail::listPointers(words).data(),
        options.communicator ? options.communicator->handle.get() : nullptr, &trainer));
    handle.reset(trainer);
  }

  /// Returns the name and the type of each tensor that has the given role, such as
  /// `SPHERE_WEIGHTS`. The pointers are valid as long as the trainer.
  [[nodiscard]] std::vector<sphere_tensor_info> tensors(sphere_tensor_role role) const {
    std::vector<sphere_tensor_info> infos(sphere_trainer_count(handle.get(), role));
    for (size_t i = 0; i < infos.size(); ++i)
      detail::check(sphere_trainer_describe(handle.get(), role, i, &infos[i], nullptr));
    return infos;
  }

  /// Returns, for each tensor that has the given role, where this rank's shard lies in the whole
  /// tensor. The pointers are valid as long as the trainer.
  [[nodiscard]] std::vector<sphere_shard_info> shards(sphere_tensor_role role) const {
    std::vector<sphere_shard_info> infos(sphere_trainer_count(handle.get(), role));
    for (size_t i = 0; i < infos.size(); ++i)
      detail::check(sphere_trainer_describe(handle.get(), role, i, nullptr, &infos[i]));
    return infos;
  }

  /// Takes one training step on a batch, and updates the weights.
  ///
  /// `inputs` are the arguments of the graph that the trainer does not hold. `outputs`, which you
  /// allocate, receive the loss and the other results, as computed with the weights from before the
  /// update. All are in CPU memory, even for the target `cuda`.
  void step(const std::vector<View> &inputs, const std::vector<View> &outputs) {
    detail::check(sphere_trainer_step(handle.get(), detail::getTensors(inputs).data(),
                                      inputs.size(), detail::getTensors(outputs).data(),
                                      outputs.size()));
  }

  /// Returns the number of steps taken so far, including those before a checkpoint that was loaded.
  [[nodiscard]] int64_t steps() const { return sphere_trainer_steps(handle.get()); }

  /// Copies the weight or the tensor of the state called `name` into `destination`, a CPU tensor of
  /// the same type.
  void get(const std::string &name, const View &destination) const {
    DLTensor tensor = destination.get();
    detail::check(sphere_trainer_get(handle.get(), name.c_str(), &tensor));
  }

  /// Copies `source`, a CPU tensor, into the weight or the tensor of the state called `name`. Ranks
  /// that hold the same shard must give the same values.
  void set(const std::string &name, const View &source) {
    DLTensor tensor = source.get();
    detail::check(sphere_trainer_set(handle.get(), name.c_str(), &tensor));
  }

  /// Returns the learning rate that the next step will use.
  [[nodiscard]] double learningRate() const { return sphere_trainer_learning_rate(handle.get()); }

  /// Sets the learning rate for the steps that follow. It must be finite and not negative.
  void setLearningRate(double rate) {
    detail::check(sphere_trainer_set_learning_rate(handle.get(), rate));
  }

  /// Writes a checkpoint: a safetensors file with the weights, the state, the number of steps and
  /// the learning rate. Only rank 0 opens the file, which appears whole or not at all.
  void save(const std::string &path) const {
    detail::check(sphere_trainer_save(handle.get(), path.c_str()));
  }

  /// Restores the trainer from a checkpoint, or from a plain safetensors file that holds exactly
  /// the weights. If the file is damaged or does not fit the graph, this throws and changes
  /// nothing.
  void load(const std::string &path) {
    detail::check(sphere_trainer_load(handle.get(), path.c_str()));
  }

  /// Returns a report for people on each layer of K-FAC: the rank that owns it, its memory, its
  /// times, and a summary of its matrices. It needs the option `kfac=true`.
  [[nodiscard]] std::string kfacReport() const {
    const char *text = nullptr;
    detail::check(sphere_trainer_kfac_report(handle.get(), &text));
    return text;
  }

  /// Returns the inverses of all factors of K-FAC, in the layout that
  /// sphere_trainer_export_inverses() describes. It needs the option `kfac=true`.
  [[nodiscard]] std::vector<double> exportInverses() const {
    size_t count = 0;
    detail::check(sphere_trainer_count_inverses(handle.get(), &count));
    std::vector<double> numbers(count);
    detail::check(sphere_trainer_export_inverses(handle.get(), numbers.data(), count));
    return numbers;
  }

  /// Replaces the inverses of K-FAC until the next step that refreshes them. `numbers` has the
  /// layout that exportInverses() returns, and must be finite and the same on all ranks.
  void importInverses(const std::vector<double> &numbers) {
    detail::check(sphere_trainer_import_inverses(handle.get(), numbers.data(), numbers.size()));
  }

  /// Returns the warnings of the last step or, before the first step, those about the graph. The
  /// text is empty if there are none.
  [[nodiscard]] std::string warnings() const { return sphere_trainer_warnings(handle.get()); }

  /// Returns a description of the training step's plan, as Program::explain() does for a program.
  [[nodiscard]] std::string explain() const { return sphere_trainer_explain(handle.get()); }

private:
  std::unique_ptr<sphere_trainer, void (*)(sphere_trainer *)> handle;
};

} // namespace v1
} // namespace sphere
