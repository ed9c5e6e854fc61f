#include "codegen/cpu/Generate.h"
#include "codegen/cpu/machine/Jit.h"
#include "codegen/cpu/machine/Lowering.h"
#include "driver/CompiledProgram.h"
#include "driver/DiskCache.h"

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
           "-bit vectors, threads " + std::to_string(options.threads) +
           (options.cpu.modelsMatrixUnit() ? ", with a software model of its matrix unit" : "") +
           "\n" + describe(generated.plan, options.threads);
  }

  [[nodiscard]] Files printKernels() const override {
    Files files;
    for (auto [index, kernel] : llvm::enumerate(generated.kernels))
      files["kernel" + std::to_string(index) + ".ll"] =
          cpu::printKernel(*kernel.module, options.cpu);
    return files;
  }

  [[nodiscard]] std::vector<std::string> listKernelKeys() const override {
    auto texts = llvm::map_range(generated.kernels, [](auto &kernel) { return kernel.text; });
    return {texts.begin(), texts.end()};
  }

  std::vector<std::string> compileKernels(const std::vector<size_t> &places) override {
    DiskCache cache(DiskCache::getDefaultFolder());
    std::vector<std::string> objects;
    objects.reserve(places.size());
    for (runtime::LoadReport unused; size_t place : places)
      objects.push_back(fetchObject(generated.kernels[place], cache, unused));
    return objects;
  }

  runtime::LoadReport load() override {
    if (options.cpu.isPortable)
      options.cpu.getNeeds().check();
    runtime::LoadReport report;
    DiskCache cache(DiskCache::getDefaultFolder());
    auto jit = std::make_shared<cpu::Jit>();
    runtime::CpuCode code{.owner = jit};
    for (const GeneratedKernel &kernel : generated.kernels)
      code.kernels.push_back(jit->load(fetchObject(kernel, cache, report)));
    report.cacheProblem = cache.getProblem();
    generated.kernels.clear();
    workbench.reset();
    executable =
        runtime::Executable::load(generated.plan, std::move(code), getLoadOptions(options), report);
    return report;
  }

private:
  std::string fetchObject(const GeneratedKernel &kernel, DiskCache &cache,
                          runtime::LoadReport &report) const {
    std::string key = cpu::describeCompiler(options.cpu) + "\n" + kernel.text;
    std::optional<std::string> object = cache.load(key);
    ++(object ? report.kernelsFromCache : report.kernelsCompiled);
    if (!object) {
      object = cpu::compileKernel(*kernel.module, options.cpu);
      cache.store(key, *object);
    }
    return *object;
  }
};

} // namespace

std::unique_ptr<Program> planForCpu(ParsedGraph graph, const CompileOptions &options) {
  return std::make_unique<CpuProgram>(std::move(graph), options);
}

} // namespace sphere
