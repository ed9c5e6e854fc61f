// The functions that load and run a program, which both libraries have.

#include "api/c/Program.h"

using namespace sphere;
using namespace sphere::c;

namespace {

/// The other ranks would wait for one that has failed.
template <typename Body> sphere_error *guardTogether(sphere_program *program, Body body) {
  sphere_error *error = guard([&] { body(*require(program, "program").program); });
  if (error && program && program->communicator)
    program->communicator->abort(sphere_error_message(error));
  return error;
}

std::optional<int> findDevice(std::span<const DLTensor> inputs, std::span<const DLTensor> outputs) {
  std::optional<int> device;
  for (std::span<const DLTensor> tensors : {inputs, outputs})
    for (const DLTensor &tensor : tensors) {
      int id = tensor.device.device_id;
      if (device && *device != id)
        throw Error("the tensors are on GPUs " + std::to_string(*device) + " and " +
                    std::to_string(id) + ", but must be on one");
      device = id;
    }
  return device;
}

/// Without a stream, the tensors are in host memory.
void run(Program &program, std::span<const DLTensor> inputs, std::span<const DLTensor> outputs,
         std::optional<void *> stream, std::optional<runtime::LentWorkspace> workspace) {
  const runtime::Signature &signature = program.getSignature();
  auto from = bindBuffers(inputs, signature.inputs, "input", stream.has_value());
  auto to = bindBuffers(outputs, signature.outputs, "output", stream.has_value());
  checkOverlaps(signature, from, to);
  if (workspace)
    checkOverlaps(signature, from, to, workspace->memory);
  if (stream)
    program.getExecutable().launch(from, to, findDevice(inputs, outputs), *stream, workspace);
  else
    program.getExecutable().run(from, to, workspace);
}

runtime::LentWorkspace requireWorkspace(void *memory, size_t bytes) {
  return {requireList(static_cast<std::byte *>(memory), bytes, "workspace")};
}

} // namespace

void c::makeProgram(const std::shared_ptr<runtime::Communicator> &communicator,
                    const std::function<std::unique_ptr<Program>()> &planOwn,
                    sphere_program **program) {
  auto checkAndPlan = [&] {
    require(program, "program");
    return planOwn();
  };
  std::string explanation;
  std::unique_ptr<Program> made = Program::compile(communicator.get(), checkAndPlan, explanation);
  *program = new sphere_program{std::move(made), std::move(explanation), communicator};
}

sphere_error *sphere_load(const char *path, const char *const *options,
                          sphere_communicator *communicator, sphere_program **program) {
  return guard([&] {
    std::shared_ptr<runtime::Communicator> end = communicator ? communicator->end : nullptr;
    auto open = [&] {
      return openSaved(std::make_shared<saved::SavedFile>(&require(path, "path")), options, end);
    };
    makeProgram(end, open, program);
  });
}

void sphere_program_destroy(sphere_program *program) { delete program; }

size_t sphere_program_input_count(const sphere_program *program) {
  return program ? program->program->getSignature().inputs.size() : 0;
}

size_t sphere_program_output_count(const sphere_program *program) {
  return program ? program->program->getSignature().outputs.size() : 0;
}

sphere_error *sphere_program_input(const sphere_program *program, size_t index,
                                   sphere_tensor_info *info) {
  return guard([&] {
    require(info, "info") =
        describe(require(program, "program").program->getSignature().inputs, index);
  });
}

sphere_error *sphere_program_output(const sphere_program *program, size_t index,
                                    sphere_tensor_info *info) {
  return guard([&] {
    require(info, "info") =
        describe(require(program, "program").program->getSignature().outputs, index);
  });
}

sphere_error *sphere_program_input_shard(const sphere_program *program, size_t index,
                                         sphere_shard_info *info) {
  return guard([&] {
    require(info, "info") =
        describeShard(require(program, "program").program->getSignature().inputs, index);
  });
}

sphere_error *sphere_program_output_shard(const sphere_program *program, size_t index,
                                          sphere_shard_info *info) {
  return guard([&] {
    require(info, "info") =
        describeShard(require(program, "program").program->getSignature().outputs, index);
  });
}

int64_t sphere_program_bytes_sent(const sphere_program *program) {
  return program ? program->program->predictBytesSent() : 0;
}

const char *sphere_program_warnings(const sphere_program *program) {
  return program ? program->program->getWarnings().c_str() : "";
}

const char *sphere_program_explain(const sphere_program *program) {
  return program ? program->explanation.c_str() : "";
}

sphere_error *sphere_program_run(sphere_program *program, const DLTensor *inputs,
                                 size_t input_count, const DLTensor *outputs, size_t output_count) {
  return guardTogether(program, [&](Program &compiled) {
    run(compiled, requireList(inputs, input_count, "inputs"),
        requireList(outputs, output_count, "outputs"), std::nullopt, std::nullopt);
  });
}

sphere_error *sphere_program_launch(sphere_program *program, const DLTensor *inputs,
                                    size_t input_count, const DLTensor *outputs,
                                    size_t output_count, void *stream) {
  return guardTogether(program, [&](Program &compiled) {
    run(compiled, requireList(inputs, input_count, "inputs"),
        requireList(outputs, output_count, "outputs"), stream, std::nullopt);
  });
}

size_t sphere_program_workspace_bytes(const sphere_program *program) {
  return program ? program->program->getExecutable().getWorkspaceBytes() : 0;
}

sphere_error *sphere_program_run_in(sphere_program *program, const DLTensor *inputs,
                                    size_t input_count, const DLTensor *outputs,
                                    size_t output_count, void *workspace, size_t workspace_bytes) {
  return guardTogether(program, [&](Program &compiled) {
    run(compiled, requireList(inputs, input_count, "inputs"),
        requireList(outputs, output_count, "outputs"), std::nullopt,
        requireWorkspace(workspace, workspace_bytes));
  });
}

sphere_error *sphere_program_launch_in(sphere_program *program, const DLTensor *inputs,
                                       size_t input_count, const DLTensor *outputs,
                                       size_t output_count, void *workspace, size_t workspace_bytes,
                                       void *stream) {
  return guardTogether(program, [&](Program &compiled) {
    run(compiled, requireList(inputs, input_count, "inputs"),
        requireList(outputs, output_count, "outputs"), stream,
        requireWorkspace(workspace, workspace_bytes));
  });
}

/// Internal: runs on `stream` and waits. The buffers are on the GPU, and are not checked. `seconds`
/// gets the time of each step.
extern "C" SPHERE_API sphere_error *sphere_internal_time_steps(sphere_program *program,
                                                               void *const *buffers, void *stream,
                                                               double *seconds) {
  return guardTogether(program, [&](Program &compiled) {
    const auto &[inputs, outputs] = compiled.getSignature();
    runtime::Timeline times = compiled.getExecutable().runTimed(
        {buffers, inputs.size()}, {buffers + inputs.size(), outputs.size()}, stream);
    for (size_t step = 1; step < times.size(); ++step)
      seconds[step - 1] = std::chrono::duration<double>(times[step] - times[step - 1]).count();
  });
}

/// Internal: the floating-point operations of one run on this rank, as the plan counts them.
extern "C" SPHERE_API double sphere_internal_count_operations(const sphere_program *program) {
  double operations = 0;
  if (const runtime::Plan *plan = program->program->getPlan())
    for (const runtime::Step &step : plan->steps)
      operations += double(step.repeats) * step.operations;
  return operations;
}

sphere_error *sphere_program_synchronize(sphere_program *program, void *stream) {
  return guardTogether(program,
                       [&](Program &compiled) { compiled.getExecutable().synchronise(stream); });
}
