#include "driver/training/Device.h"

#include "llvm/ADT/STLExtras.h"

#include <bit>

using sphere::runtime::TensorInfo;
using sphere::runtime::cuda::Context;
using sphere::runtime::cuda::Driver;

namespace sphere::training {

Device::Device(const Program &program) : context(program.getExecutable().getContext()) {
  if (context) {
    Context::Scope scope(*context);
    stream = context->createStream();
  }
}

Device::Memory Device::allocate(const TensorInfo &tensor) {
  if (!context) {
    auto buffer = std::make_shared<runtime::HostBuffer>(tensor.getBytes());
    return {buffer, buffer->data()};
  }
  Context::Scope scope(*context);
  return context->upload(std::string(tensor.getBytes(), '\0').data(), tensor.getBytes(),
                         "'" + tensor.name + "'");
}

void Device::write(const Memory &memory, const TensorInfo &tensor, std::string_view bytes) {
  std::string zeros(bytes.empty() ? tensor.getBytes() : 0, '\0');
  bytes = bytes.empty() ? zeros : bytes;
  if (!context) {
    bytes.copy(static_cast<char *>(memory.get()), bytes.size());
  } else if (!bytes.empty()) {
    Context::Scope scope(*context);
    Driver::get().copyToDevice(memory.get(), bytes.data(), bytes.size(), stream.get());
    Driver::get().synchroniseStream(stream.get());
  }
}

std::string Device::read(const Memory &memory, const TensorInfo &tensor) {
  if (!context)
    return {static_cast<const char *>(memory.get()), size_t(tensor.getBytes())};
  std::string bytes(tensor.getBytes(), '\0');
  if (!bytes.empty()) {
    Context::Scope scope(*context);
    Driver::get().copyToHost(bytes.data(), memory.get(), bytes.size(), stream.get());
    Driver::get().synchroniseStream(stream.get());
  }
  return bytes;
}

runtime::Timeline Device::run(Program &program, const std::vector<Buffer> &inputs,
                              const std::vector<Buffer> &outputs, bool wantsTimes) {
  std::optional<Context::Scope> scope;
  if (context)
    scope.emplace(*context);
  std::vector<Memory> staged;
  auto place = [&](const std::vector<Buffer> &buffers, const std::vector<TensorInfo> &tensors) {
    std::vector<void *> places;
    for (auto [buffer, tensor] : llvm::zip_equal(buffers, tensors)) {
      places.push_back(buffer.data);
      if (context && !buffer.isResident) {
        staged.push_back(
            context->allocateOnStream(tensor.getBytes(), stream.get(), "'" + tensor.name + "'"));
        places.back() = staged.back().get();
      }
    }
    return places;
  };
  const runtime::Signature &signature = program.getSignature();
  std::vector<void *> from = place(inputs, signature.inputs);
  std::vector<void *> to = place(outputs, signature.outputs);
  runtime::Executable &executable = program.getExecutable();
  if (!context)
    return executable.run(from, to, std::nullopt);

  const Driver &driver = Driver::get();
  for (auto [buffer, tensor, target] : llvm::zip(inputs, signature.inputs, from))
    if (!buffer.isResident && tensor.getBytes() > 0)
      driver.copyToDevice(target, buffer.data, tensor.getBytes(), stream.get());
  // Both wait first, since a copy to pageable memory would wait for a dead rank for ever.
  runtime::Timeline timeline;
  if (wantsTimes && std::has_single_bit(++runs[&program])) {
    timeline = executable.runTimed(from, to, stream.get());
  } else {
    executable.launch(from, to, context->device, stream.get(), std::nullopt);
    executable.synchronise(stream.get());
  }
  for (auto [buffer, tensor, source] : llvm::zip(outputs, signature.outputs, to))
    if (!buffer.isResident && tensor.getBytes() > 0)
      driver.copyToHost(buffer.data, source, tensor.getBytes(), stream.get());
  driver.synchroniseStream(stream.get());
  return timeline;
}

} // namespace sphere::training
