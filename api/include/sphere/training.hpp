// Training from C++20. training.h gives the rules of each call. Failures throw sphere::Error.

#pragma once

#include "sphere/program.hpp"
#include "sphere/training.h"

namespace sphere {
inline namespace v1 {

class Trainer {
public:
  /// `training` is a list such as {"weights=w,b", "optimiser=sgd", "momentum=0.9"}.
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

  [[nodiscard]] std::vector<sphere_tensor_info> tensors(sphere_tensor_role role) const {
    std::vector<sphere_tensor_info> infos(sphere_trainer_count(handle.get(), role));
    for (size_t i = 0; i < infos.size(); ++i)
      detail::check(sphere_trainer_describe(handle.get(), role, i, &infos[i], nullptr));
    return infos;
  }
  [[nodiscard]] std::vector<sphere_shard_info> shards(sphere_tensor_role role) const {
    std::vector<sphere_shard_info> infos(sphere_trainer_count(handle.get(), role));
    for (size_t i = 0; i < infos.size(); ++i)
      detail::check(sphere_trainer_describe(handle.get(), role, i, nullptr, &infos[i]));
    return infos;
  }

  void step(const std::vector<View> &inputs, const std::vector<View> &outputs) {
    detail::check(sphere_trainer_step(handle.get(), detail::getTensors(inputs).data(),
                                      inputs.size(), detail::getTensors(outputs).data(),
                                      outputs.size()));
  }
  [[nodiscard]] int64_t steps() const { return sphere_trainer_steps(handle.get()); }

  void get(const std::string &name, const View &destination) const {
    DLTensor tensor = destination.get();
    detail::check(sphere_trainer_get(handle.get(), name.c_str(), &tensor));
  }
  void set(const std::string &name, const View &source) {
    DLTensor tensor = source.get();
    detail::check(sphere_trainer_set(handle.get(), name.c_str(), &tensor));
  }

  [[nodiscard]] double learningRate() const { return sphere_trainer_learning_rate(handle.get()); }
  void setLearningRate(double rate) {
    detail::check(sphere_trainer_set_learning_rate(handle.get(), rate));
  }

  void save(const std::string &path) const {
    detail::check(sphere_trainer_save(handle.get(), path.c_str()));
  }
  void load(const std::string &path) {
    detail::check(sphere_trainer_load(handle.get(), path.c_str()));
  }

  [[nodiscard]] std::string kfacReport() const {
    const char *text = nullptr;
    detail::check(sphere_trainer_kfac_report(handle.get(), &text));
    return text;
  }
  [[nodiscard]] std::vector<double> exportInverses() const {
    size_t count = 0;
    detail::check(sphere_trainer_count_inverses(handle.get(), &count));
    std::vector<double> numbers(count);
    detail::check(sphere_trainer_export_inverses(handle.get(), numbers.data(), count));
    return numbers;
  }
  void importInverses(const std::vector<double> &numbers) {
    detail::check(sphere_trainer_import_inverses(handle.get(), numbers.data(), numbers.size()));
  }

  [[nodiscard]] std::string warnings() const { return sphere_trainer_warnings(handle.get()); }
  [[nodiscard]] std::string explain() const { return sphere_trainer_explain(handle.get()); }

private:
  std::unique_ptr<sphere_trainer, void (*)(sphere_trainer *)> handle;
};

} // namespace v1
} // namespace sphere
