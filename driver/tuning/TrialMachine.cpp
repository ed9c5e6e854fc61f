#include "driver/tuning/TrialMachine.h"

#include "codegen/cpu/Generate.h"
#include "codegen/cpu/machine/Jit.h"
#include "codegen/cpu/machine/Lowering.h"
#include "codegen/cuda/Generate.h"
#include "driver/CudaKernels.h"
#include "passes/algorithms/Roofline.h"
#include "passes/schedule/Schedules.h"
#include "passes/schedule/cpu/Alternatives.h"

using namespace mlir;
using sphere::runtime::BufferRef;

namespace sphere::tuning {
namespace {

class Cpu final : public TrialMachine {
public:
  Cpu(TargetAttr target, const CompileOptions &options) : target(target), options(options) {}

  [[nodiscard]] std::string identify() const override { return cpu::describeCompiler(options.cpu); }
  [[nodiscard]] double getBytePrice() const override { return 10; }

  [[nodiscard]] bool canTune(KernelOp kernel) const override {
    return kernel.getScheduleAttr().getRoutine() == Routine::Loops;
  }
  [[nodiscard]] SmallVector<KernelScheduleAttr>
  listAlternatives(KernelOp kernel, KernelScheduleAttr around) const override {
    return llvm::to_vector(cpu::listAlternatives(kernel, around, target));
  }
  [[nodiscard]] bool canFollow(KernelOp kernel, KernelScheduleAttr schedule) const override {
    return cpu::canFollow(kernel, schedule, target);
  }
  [[nodiscard]] FailureOr<GeneratedStep> generate(KernelOp kernel) const override {
    return cpu::generate(kernel, target);
  }

  [[nodiscard]] std::unique_ptr<runtime::Executable>
  load(runtime::Plan plan, const GeneratedKernel &kernel,
       const TrialTensors &tensors) const override {
    // The results pass as inputs too, since a run may prepare the pages of its outputs.
    for (int64_t buffer = 0; buffer < std::ssize(tensors.getBuffers()); ++buffer)
      plan.steps.front().arguments[buffer] = {BufferRef::Space::Input, buffer};
    auto jit = std::make_shared<cpu::Jit>();
    runtime::CpuCode code{{jit->load(cpu::compileKernel(*kernel.module, options.cpu))}, jit};
    runtime::LoadReport unused;
    return runtime::Executable::load(std::move(plan), std::move(code), {.threads = options.threads},
                                     unused);
  }

  double time(runtime::Executable &executable, const TrialTensors &tensors) const override {
    return runtime::measureSeconds([&] { executable.run(tensors.getBuffers(), {}, std::nullopt); });
  }

private:
  TargetAttr target;
  const CompileOptions &options;
};

/// A run copies the tensors to the GPU and back, and events on the GPU time what lies between.
class Gpu final : public TrialMachine {
public:
  Gpu(TargetAttr target, const CompileOptions &options) : target(target), options(options) {}

  [[nodiscard]] std::string identify() const override {
    int architecture = runtime::cuda::Context::choose(findDevice()).architecture;
    return runtime::cuda::Nvrtc::get().identify(cuda::getTemplates(), architecture);
  }
  [[nodiscard]] double getBytePrice() const override {
    Roofline roofline(target);
    return roofline.toPrice(roofline.timeTraffic(1));
  }

  /// Nothing marks the rest of a tensor of which a kernel writes only a piece.
  [[nodiscard]] bool canTune(KernelOp kernel) const override {
    return getWritten(kernel) == kernel && cuda::listSchedules(kernel).size() > 1;
  }
  [[nodiscard]] SmallVector<KernelScheduleAttr>
  listAlternatives(KernelOp kernel, KernelScheduleAttr) const override {
    return cuda::listSchedules(kernel);
  }
  [[nodiscard]] bool canFollow(KernelOp kernel, KernelScheduleAttr schedule) const override {
    return llvm::is_contained(cuda::listSchedules(kernel), schedule);
  }
  [[nodiscard]] FailureOr<GeneratedStep> generate(KernelOp kernel) const override {
    return cuda::generate(kernel, target);
  }

  [[nodiscard]] std::unique_ptr<runtime::Executable>
  load(runtime::Plan plan, const GeneratedKernel &kernel,
       const TrialTensors &tensors) const override {
    plan.signature = tensors.getSignature();
    int64_t inputs = std::ssize(plan.signature.inputs);
    for (int64_t buffer = 0; buffer < std::ssize(tensors.getBuffers()); ++buffer)
      plan.steps.front().arguments[buffer] =
          buffer < inputs ? BufferRef{BufferRef::Space::Input, buffer}
                          : BufferRef{BufferRef::Space::Output, buffer - inputs};
    runtime::LoadReport unused;
    return runtime::Executable::load(std::move(plan), makeCudaCode({kernel.text}, options),
                                     {.device = findDevice()}, unused);
  }

  double time(runtime::Executable &executable, const TrialTensors &tensors) const override {
    size_t inputs = tensors.getSignature().inputs.size();
    runtime::Timeline timeline = executable.run(tensors.getBuffers().first(inputs),
                                                tensors.getBuffers().subspan(inputs), std::nullopt);
    return std::chrono::duration<double>(timeline.back() - timeline.front()).count();
  }

private:
  [[nodiscard]] int findDevice() const {
    return runtime::cuda::chooseHome(options.communicator.get(), options.device).device;
  }

  TargetAttr target;
  const CompileOptions &options;
};

} // namespace

std::unique_ptr<TrialMachine> TrialMachine::create(TargetAttr target,
                                                   const CompileOptions &options) {
  if (target.isCuda())
    return std::make_unique<Gpu>(target, options);
  return std::make_unique<Cpu>(target, options);
}

} // namespace sphere::tuning
