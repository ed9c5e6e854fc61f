#include "driver/training/Trainer.h"

#include "api/c/Boundary.h"
#include "sphere/training.h"

using namespace sphere;
using namespace sphere::c;
using runtime::TensorInfo;
using training::Trainer;

struct sphere_trainer : Trainer {
  using Trainer::Trainer;

  std::string kfacReport;
};

namespace {

/// Null if there is no such role.
const std::vector<TensorInfo> *list(const Trainer &trainer, sphere_tensor_role role) {
  std::array lists = {&trainer.getBatch().inputs, &trainer.getBatch().outputs,
                      &trainer.getHeld().weights, &trainer.getHeld().state};
  return size_t(role) < lists.size() ? lists[role] : nullptr;
}

/// Makes all ranks throw if the arguments of one are bad.
void checkTogether(runtime::Communicator *communicator, const std::function<void()> &check) {
  if (!communicator) {
    check();
    return;
  }
  std::unique_lock turn = communicator->takeTurn();
  communicator->agree(check);
}

void *bindHeld(const Trainer &trainer, const char *name, const DLTensor *tensor) {
  return bindBuffer(require(tensor, "tensor"), trainer.find(&require(name, "name")), "the tensor");
}

template <auto use> sphere_error *useFile(sphere_trainer *trainer, const char *path) {
  sphere_error *error = guard([&] {
    checkTogether(&require(trainer, "trainer").getCommunicator(), [&] { require(path, "path"); });
    (trainer->*use)(path);
  });
  // The ranks have agreed on any other error, but would wait for this one's tensors.
  if (error == &outOfMemory && trainer)
    trainer->getCommunicator().abort(sphere_error_message(error));
  return error;
}

} // namespace

sphere_error *sphere_trainer_create(const char *source, size_t length, const char *source_name,
                                    const char *const *options, sphere_communicator *communicator,
                                    sphere_trainer **trainer) {
  return guard([&] {
    std::shared_ptr<runtime::Communicator> end = communicator ? communicator->end : nullptr;
    checkTogether(end.get(), [&] {
      require(trainer, "trainer");
      requireList(source, length, "source");
    });
    Trainer::Options parsed;
    forEachOption(options, [&](const auto &key, const auto &value) { parsed[key] = value; });
    *trainer = new sphere_trainer({source, length}, source_name ? source_name : "<graph>",
                                  std::move(parsed), std::move(end));
  });
}

void sphere_trainer_destroy(sphere_trainer *trainer) { delete trainer; }

size_t sphere_trainer_count(const sphere_trainer *trainer, sphere_tensor_role role) {
  return trainer && list(*trainer, role) ? list(*trainer, role)->size() : 0;
}

sphere_error *sphere_trainer_describe(const sphere_trainer *trainer, sphere_tensor_role role,
                                      size_t index, sphere_tensor_info *info,
                                      sphere_shard_info *shard) {
  return guard([&] {
    const std::vector<TensorInfo> *tensors = list(require(trainer, "trainer"), role);
    if (!tensors)
      throw Error("expected a value of sphere_tensor_role, but got " + std::to_string(role));
    if (sphere_tensor_info described = describe(*tensors, index); info)
      *info = described;
    if (shard)
      *shard = describeShard(*tensors, index);
  });
}

sphere_error *sphere_trainer_step(sphere_trainer *trainer, const DLTensor *inputs,
                                  size_t input_count, const DLTensor *outputs,
                                  size_t output_count) {
  sphere_error *error = guard([&] {
    const runtime::Signature &batch = require(trainer, "trainer").getBatch();
    auto from = bindBuffers(requireList(inputs, input_count, "inputs"), batch.inputs, "input");
    auto to = bindBuffers(requireList(outputs, output_count, "outputs"), batch.outputs, "output");
    checkOverlaps(batch, from, to);
    trainer->step(from, to);
  });
  if (error && trainer)
    trainer->getCommunicator().abort(sphere_error_message(error));
  return error;
}

int64_t sphere_trainer_steps(const sphere_trainer *trainer) {
  return trainer ? trainer->getSteps() : 0;
}

sphere_error *sphere_trainer_get(sphere_trainer *trainer, const char *name,
                                 const DLTensor *tensor) {
  return guard([&] {
    void *data = bindHeld(require(trainer, "trainer"), name, tensor);
    llvm::copy(trainer->read(name), static_cast<char *>(data));
  });
}

sphere_error *sphere_trainer_set(sphere_trainer *trainer, const char *name,
                                 const DLTensor *tensor) {
  return guard([&] {
    void *data = nullptr;
    checkTogether(&require(trainer, "trainer").getCommunicator(),
                  [&] { data = bindHeld(*trainer, name, tensor); });
    trainer->write(name, {static_cast<char *>(data), size_t(trainer->find(name).getBytes())});
  });
}

double sphere_trainer_learning_rate(const sphere_trainer *trainer) {
  return trainer ? trainer->getLearningRate() : 0;
}

sphere_error *sphere_trainer_set_learning_rate(sphere_trainer *trainer, double rate) {
  return guard([&] { require(trainer, "trainer").setLearningRate(rate); });
}

sphere_error *sphere_trainer_save(sphere_trainer *trainer, const char *path) {
  return useFile<&Trainer::save>(trainer, path);
}

sphere_error *sphere_trainer_load(sphere_trainer *trainer, const char *path) {
  return useFile<&Trainer::load>(trainer, path);
}

const char *sphere_trainer_explain(const sphere_trainer *trainer) {
  return trainer ? trainer->explain().c_str() : "";
}

const char *sphere_trainer_warnings(const sphere_trainer *trainer) {
  return trainer ? trainer->getWarnings().c_str() : "";
}

sphere_error *sphere_trainer_kfac_report(sphere_trainer *trainer, const char **text) {
  return guard([&] {
    checkTogether(&require(trainer, "trainer").getCommunicator(), [&] { require(text, "text"); });
    trainer->kfacReport = trainer->getKfacLayers().report(*trainer);
    *text = trainer->kfacReport.c_str();
  });
}

sphere_error *sphere_trainer_count_inverses(const sphere_trainer *trainer, size_t *count) {
  return guard([&] {
    require(count, "count") = require(trainer, "trainer").getKfacLayers().countInverses();
  });
}

sphere_error *sphere_trainer_export_inverses(sphere_trainer *trainer, double *numbers,
                                             size_t count) {
  return guard([&] {
    checkTogether(&require(trainer, "trainer").getCommunicator(), [&] {
      trainer->getKfacLayers().checkCount(requireList(numbers, count, "numbers").size());
    });
    llvm::copy(trainer->getKfacLayers().exportInverses(*trainer), numbers);
  });
}

sphere_error *sphere_trainer_import_inverses(sphere_trainer *trainer, const double *numbers,
                                             size_t count) {
  return guard([&] {
    checkTogether(&require(trainer, "trainer").getCommunicator(),
                  [&] { requireList(numbers, count, "numbers"); });
    trainer->getKfacLayers().importInverses(*trainer, {numbers, count});
  });
}
