#include "driver/training/Trainer.h"

#include "driver/Workbench.h"
#include "driver/training/Shards.h"
#include "passes/training/StepBuilder.h"
#include "runtime/Error.h"
#include "runtime/Spelling.h"
#include "runtime/comm/Threads.h"

#include "llvm/ADT/StringExtras.h"

#include <deque>
#include <sstream>

using sphere::runtime::TensorInfo;

namespace sphere::training {
namespace {

bool isReserved(const TensorInfo &tensor) {
  return llvm::StringRef(tensor.name).starts_with(kReservedPrefix);
}

CompileOptions parseCompileOptions(const Trainer::Options &options) {
  CompileOptions parsed;
  for (const auto &[key, value] : options) {
    std::vector<std::string> keys = listOptionKeys(OptionInfo::Trainers);
    if (!llvm::is_contained(keys, key)) {
      llvm::append_range(keys, Method::listOptions());
      throw Error("a trainer has no option '" + key +
                  "'; docs/reference/training.md lists its options" + suggest(key, keys));
    }
    parsed.set(key, value);
  }
  if (parsed.target == "interpreter")
    throw Error("the interpreter cannot train, since it has no gradients; use cpu or cuda");
  return parsed;
}

/// Returns the graph's argument that `value` is, or of which a loop takes it as an entry; or null.
mlir::BlockArgument findArgumentBehind(mlir::Value value) {
  auto argument = dyn_cast<mlir::BlockArgument>(getStorage(value));
  auto loop =
      argument ? dyn_cast<LoopOp>(argument.getOwner()->getParentOp()->getParentOp()) : nullptr;
  if (!loop)
    return argument;
  return argument.getArgNumber() < loop.countCarried()
             ? nullptr
             : findArgumentBehind(loop.getOperand(argument.getArgNumber()));
}

} // namespace

Trainer::Trainer(std::string_view source, const std::string &sourceName, Options options,
                 std::shared_ptr<runtime::Communicator> given)
    : communicator(given ? given
                         : runtime::connectThreads(1, runtime::kDefaultTimeoutSeconds).front()) {
  CompileOptions compileOptions;
  {
    std::unique_lock turn = communicator->takeTurn();
    std::string own;
    communicator->agree([&] {
      Options all = options;
      method.emplace(options);
      compileOptions = parseCompileOptions(options);
      for (const auto &[key, value] : all)
        if (!options.contains(key))
          own += (llvm::Twine(key) + "=" + value + "\n").str();
    });
    std::string first = communicator->broadcast(own);
    communicator->agree([&] {
      if (own != first)
        throw Error("its training options are not those of rank 0");
    });
  }
  compileOptions.communicator = std::move(given);
  for (int variant = 0; variant < method->countVariants(); ++variant) {
    std::string text;
    variants.push_back(Program::compile(
        compileOptions.communicator.get(),
        [&] { return planVariant(source, sourceName, compileOptions, variant); }, text));
    explanation += text;
    if (warnings.find(variants.back()->getWarnings()) == std::string::npos)
      warnings += variants.back()->getWarnings();
  }
  if (method->kfacLayers)
    explanation = method->kfacLayers->explain() + explanation;
  std::unique_lock turn = communicator->takeTurn();
  communicator->agree([&] {
    device.emplace(*variants.front());
    sortTensors();
  });
}

std::unique_ptr<Program> Trainer::planVariant(std::string_view source,
                                              const std::string &sourceName, CompileOptions options,
                                              int variant) {
  options.rewrite = [&](mlir::ModuleOp module) {
    mlir::func::FuncOp function = getFunction(module);
    for (CrossEntropyOp loss : listOps<CrossEntropyOp>(function))
      if (auto labels = findArgumentBehind(loss.getTarget());
          labels && loss.hasIndices() && variant == 0)
        classCounts.emplace(StepBuilder(function).getName(labels), loss.getClassCount());
    return succeeded(method->rewrite(function, variant));
  };
  return planProgram(source, sourceName, options);
}

void Trainer::sortTensors() {
  for (const std::unique_ptr<Program> &variant : variants) {
    const runtime::Signature &signature = variant->getSignature();
    for (const TensorInfo &output : signature.outputs) {
      if (!output.updates || slots.contains(signature.inputs[*output.updates].name))
        continue;
      const TensorInfo &tensor = signature.inputs[*output.updates];
      if (tensor.shard.terms > 1)
        throw Error("'" + tensor.name + "' is updated in each step, so it cannot be a partial sum");
      bool isWeight = llvm::is_contained(method->getWeights(), tensor.name);
      (isWeight ? held.weights : held.state).push_back(tensor);
      slots[tensor.name] = {tensor, device->allocate(tensor), !isWeight};
    }
  }
  if (method->kfacLayers)
    held.optional = method->kfacLayers->listOptionalState(held.state);
  const runtime::Signature &signature = variants.front()->getSignature();
  for (const TensorInfo &input : signature.inputs)
    if (!slots.contains(input.name) && !isReserved(input))
      batch.inputs.push_back(input);
  for (const TensorInfo &output : signature.outputs)
    if (!output.updates && !isReserved(output))
      batch.outputs.push_back(output);
  // A result without a sharding lies where the compiler leaves it, which each variant decides anew.
  for (const std::unique_ptr<Program> &variant : variants)
    for (const TensorInfo &output : variant->getSignature().outputs)
      for (const TensorInfo &first : batch.outputs)
        if (first.name == output.name &&
            (first.shape != output.shape || first.shard.offset != output.shard.offset))
          throw Error("the result '" + output.name +
                      "' needs a sharding, since the kinds of training step would otherwise split "
                      "it differently; give it a sphere.sharding");
}

const TensorInfo &Trainer::find(const std::string &name) const {
  if (auto found = slots.find(name); found != slots.end())
    return found->second.info;
  auto names = llvm::map_range(held.weights, [](const TensorInfo &weight) { return weight.name; });
  throw Error("the trainer holds no '" + name + "'; its weights are: " + llvm::join(names, ", ") +
              suggest(name, llvm::make_first_range(slots)));
}

const KfacLayers &Trainer::getKfacLayers() const {
  if (!method->kfacLayers)
    throw Error("the trainer does not use K-FAC; give it the option kfac=true");
  return *method->kfacLayers;
}

void Trainer::Slot::checkHasValue() const {
  if (!hasValue)
    throw Error("'" + info.name + "' has no value; set it or load a checkpoint");
}

/// The graph could only answer with a NaN, after it had changed the weights.
void Trainer::checkClassIndices(std::span<void *const> inputs) const {
  for (auto [input, data] : llvm::zip(batch.inputs, inputs))
    for (const auto &[name, classes] : llvm::make_range(classCounts.equal_range(input.name)))
      input.visit(data, [&](auto labels) {
        for (auto [index, label] : llvm::enumerate(labels))
          if (!(label >= 0 && double(label) < double(classes) && label == std::floor(label)))
            throw Error((std::ostringstream()
                         << "input '" << name << "' must hold class indices from 0 to "
                         << classes - 1 << ", but its element " << index << " is " << label)
                            .str());
      });
}

void Trainer::step(std::span<void *const> inputs, std::span<void *const> outputs) {
  warnings.clear();
  for (const auto &[name, slot] : slots)
    slot.checkHasValue();
  checkClassIndices(inputs);
  Program &program = *variants[method->chooseVariant(steps)];
  const runtime::Signature &signature = program.getSignature();

  std::deque<double> scalars;
  std::vector<Device::Buffer> from;
  auto input = inputs.begin();
  for (const TensorInfo &tensor : signature.inputs) {
    if (auto slot = slots.find(tensor.name); slot != slots.end())
      from.push_back({slot->second.memory.get(), true});
    else if (isReserved(tensor))
      from.push_back({&scalars.emplace_back(method->getScalar(tensor.name, steps)), false});
    else
      from.push_back({*input++, false});
  }
  std::map<std::string, std::vector<std::byte>> reports;
  std::vector<Device::Buffer> to;
  auto output = outputs.begin();
  for (const TensorInfo &tensor : signature.outputs) {
    if (tensor.updates)
      to.push_back(from[*tensor.updates]);
    else if (isReserved(tensor))
      to.push_back(
          {reports.try_emplace(tensor.name, tensor.getBytes()).first->second.data(), false});
    else
      to.push_back({*output++, false});
  }
  runtime::Timeline timeline;
  try {
    timeline = device->run(program, from, to, /*wantsTimes=*/method->kfacLayers.has_value());
  } catch (...) {
    // Some tensors may be a step ahead of others, and messages may still reach them.
    for (auto &[name, slot] : slots) {
      slot.hasValue = false;
      if (communicator->getSize() > 1)
        runtime::retainAfterFailure(slot.memory);
    }
    throw;
  }
  warnings = std::exchange(warningsOfLoad, "");
  if (method->kfacLayers)
    warnings += method->kfacLayers->observe(steps, *program.getPlan(), timeline, reports);
  ++steps;
}

std::string Trainer::read(const std::string &name) {
  const TensorInfo &tensor = find(name);
  slots.at(name).checkHasValue();
  return device->read(slots.at(name).memory, tensor);
}

void Trainer::write(const std::string &name, std::string_view bytes) {
  const TensorInfo &tensor = find(name);
  std::unique_lock turn = communicator->takeTurn();
  checkReplicasAgree(*communicator, tensor, bytes);
  device->write(slots.at(name).memory, tensor, bytes);
  slots.at(name).hasValue = true;
}

void Trainer::save(const std::filesystem::path &path) {
  std::unique_lock turn = communicator->takeTurn();
  Checkpoint checkpoint{{}, Checkpoint::Progress{steps, method->learningRate}};
  communicator->agree([&] {
    for (const auto &[name, slot] : slots)
      checkpoint.tensors[name] = read(name);
  });
  for (auto &[name, bytes] : checkpoint.tensors)
    bytes = gatherWhole(*communicator, find(name), bytes);
  communicator->agree([&] {
    if (communicator->getRank() == 0)
      writeCheckpoint(path, held, std::move(checkpoint));
  });
}

void Trainer::load(const std::filesystem::path &path) {
  std::unique_lock turn = communicator->takeTurn();
  Checkpoint checkpoint;
  communicator->agree([&] {
    if (communicator->getRank() == 0)
      checkpoint = readCheckpoint(path, held);
  });
  std::string progress =
      communicator->broadcast(checkpoint.progress ? toBytes(*checkpoint.progress) : "");
  for (const TensorInfo &tensor : llvm::concat<const TensorInfo>(
           held.weights, llvm::ArrayRef(held.state).take_front(progress.empty() ? 0 : SIZE_MAX))) {
    std::string &bytes = checkpoint.tensors[tensor.name];
    bytes = scatterWhole(*communicator, tensor, std::move(bytes));
  }
  // Nothing has changed before every rank has all its parts. State that the file lacks starts anew.
  for (auto &[name, slot] : slots) {
    device->write(slot.memory, slot.info, checkpoint.tensors[name]);
    slot.hasValue = true;
  }
  steps = fromBytes<Checkpoint::Progress>(progress).steps;
  if (!progress.empty())
    method->learningRate = fromBytes<Checkpoint::Progress>(progress).learningRate;
  warningsOfLoad = method->kfacLayers ? method->kfacLayers->warnOfPlainLayers(*this) : "";
}

void Trainer::setLearningRate(double rate) {
  std::unique_lock turn = communicator->takeTurn();
  auto first = fromBytes<double>(communicator->broadcast(toBytes(rate)));
  communicator->agree([&] {
    if (!std::isfinite(rate) || rate < 0)
      throw Error("the learning rate must be a finite number that is not negative");
    if (rate != first)
      throw Error("its learning rate is not that of rank 0");
  });
  method->learningRate = rate;
}

} // namespace sphere::training
