#include "tools/sphere-run/Stepper.h"

#include "tools/sphere-run/Inputs.h"

#include "llvm/ADT/STLExtras.h"

using sphere::runtime::cuda::Context;
using sphere::runtime::cuda::Driver;

namespace sphere::run {

Stepper::Stepper(Program &program, const std::map<std::string, std::string> &feeds, Pointers inputs,
                 Pointers outputs)
    : signature(program.getSignature()), executable(program.getExecutable()),
      arguments(std::move(inputs)), results(std::move(outputs)) {
  for (const auto &[argument, result] : feeds)
    fed[findTensor(signature.outputs, result, "output")].push_back(
        findTensor(signature.inputs, argument, "input"));
  if (context)
    moveToDevice();
}

void Stepper::moveToDevice() {
  Context::Scope scope(*context);
  stream = context->createStream();
  fetched = results;
  auto own = [&](runtime::cuda::Resource memory) {
    return deviceMemory.emplace_back(std::move(memory)).get();
  };
  for (auto [data, tensor] : llvm::zip_equal(arguments, signature.inputs))
    data = own(context->upload(data, tensor.getBytes(), "'" + tensor.name + "'"));
  for (auto [data, tensor] : llvm::zip_equal(results, signature.outputs))
    data = own(context->allocate(tensor.getBytes(), "'" + tensor.name + "'"));
}

/// Arguments are only read, so those that one result feeds share its memory.
void Stepper::feed() {
  for (const auto &[result, targets] : fed) {
    void *state = std::exchange(results[result], arguments[targets.front()]);
    for (size_t argument : targets)
      arguments[argument] = state;
  }
}

runtime::Timeline Stepper::step(bool wantsTimes) {
  if (std::exchange(hasResults, true))
    feed();
  if (!context)
    return executable.run(arguments, results, std::nullopt);
  Context::Scope scope(*context);
  if (wantsTimes)
    return executable.runTimed(arguments, results, stream.get());
  executable.launch(arguments, results, context->device, stream.get(), std::nullopt);
  executable.synchronise(stream.get());
  return {};
}

const Stepper::Pointers &Stepper::fetch(const std::vector<bool> &wanted) {
  if (!context)
    return results;
  Context::Scope scope(*context);
  for (size_t i = 0; i < results.size(); ++i)
    if (int64_t bytes = signature.outputs[i].getBytes(); wanted[i] && bytes > 0)
      Driver::get().copyToHost(fetched[i], results[i], bytes, stream.get());
  Driver::get().synchroniseStream(stream.get());
  return fetched;
}

} // namespace sphere::run
