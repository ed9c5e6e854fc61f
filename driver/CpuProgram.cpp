#include "codegen/cpu/Generate.h"
#include "codegen/cpu/machine/Jit.h"
#include "codegen/cpu/machine/Lowering.h"
#include "driver/CompiledProgram.h"
#include "driver/DiskCache.h"
#include "runtime/cpu/Executor.h"

namespace sphere {
namespace {

class CpuProgram final : public CompiledProgram {
public:
  CpuProgram(ParsedGraph graph, const CompileOptions &options)
      : CompiledProgram(std::move(graph), options) {}

  [[nodiscard]] int64_t getPeakBytes() const override {
    return generated.plan.getPeakBytes(options.threads);
  }

  [[nodiscard]] std::string explain() const override {
    return "target: cpu " + options.cpu.name + ", " + std::to_string(8 * options.cpu.vectorBytes) +
           "-bit vectors, threads " + std::to_string(options.threads) + "\n" +
           describe(generated.plan, options.threads);
  }

  [[nodiscard]] Files printKernels() const override {
    Files files;
    for (auto [index, kernel] : llvm::enumerate(generated.kernels))
      files["kernel" + std::to_string(index) + ".ll"] =
          cpu::printKernel(*kernel.module, options.cpu);
    return files;
  }

  LoadReport load() override {
    checkHasCommunicator();
    runtime::CpuExecutor::checkFits(generated.plan, options.threads);
    LoadReport report;
    DiskCache cache(DiskCache::getDefaultFolder());
    jit = std::make_unique<cpu::Jit>();
    std::vector<runtime::CpuKernel> kernels;
    for (const GeneratedKernel &kernel : generated.kernels) {
      std::string key = cpu::describeCompiler(options.cpu) + "\n" + kernel.text;
      std::optional<std::string> object = cache.load(key);
      ++(object ? report.kernelsFromCache : report.kernelsCompiled);
      if (!object) {
        object = cpu::compileKernel(*kernel.module, options.cpu);
        cache.store(key, *object);
      }
      kernels.push_back(jit->load(*object));
    }
    report.cacheProblem = cache.getProblem();
    generated.kernels.clear();
    workbench.reset();

    auto start = std::chrono::steady_clock::now();
    executor = std::make_unique<runtime::CpuExecutor>(generated.plan, kernels, options.threads);
    if (options.reservesWorkspace)
      executor->reserveWorkspace();
    report.tableSeconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return report;
  }

  runtime::Timeline run(std::span<void *const> inputs, std::span<void *const> outputs) override {
    std::unique_lock turn = takeTurn();
    return executor->run(inputs, outputs, options.communicator.get());
  }

  [[nodiscard]] int64_t getWorkspaceBytes() const override {
    return runtime::LentWorkspace::pad(executor->getWorkspaceBytes());
  }

  void runIn(std::span<void *const> inputs, std::span<void *const> outputs,
             runtime::LentWorkspace workspace) override {
    std::unique_lock turn = takeTurn();
    executor->run(inputs, outputs, options.communicator.get(), workspace);
  }

private:
  std::unique_ptr<cpu::Jit> jit;
  std::unique_ptr<runtime::CpuExecutor> executor;
};

} // namespace

std::unique_ptr<Program> planForCpu(ParsedGraph graph, const CompileOptions &options) {
  return std::make_unique<CpuProgram>(std::move(graph), options);
}

} // namespace sphere
