#include "codegen/cuda/Generate.h"
#include "driver/CompiledProgram.h"
#include "driver/CudaKernels.h"

namespace sphere {
namespace {

using namespace runtime::cuda;

constexpr int kFirstTensorCoreArchitecture = 80;

class CudaProgram final : public CompiledProgram {
public:
  CudaProgram(ParsedGraph graph, const CompileOptions &options)
      : CompiledProgram(std::move(graph), options), sources(takeCudaSources(generated)) {
    workbench.reset();
  }

  [[nodiscard]] int64_t getPeakBytes() const override { return generated.plan.getPeakBytes(0); }
  [[nodiscard]] int64_t getHostBytes() const override {
    return getPeakBytes() - generated.plan.getWorkingBytes(0);
  }

  [[nodiscard]] std::string explain() const override {
    return "target: cuda" + (home ? " on " + home->describe() : "") + ", precision " +
           stringifyRounding(Rounding(options.precision)).str() + describeTransport() + "\n" +
           describe(generated.plan, 0);
  }

  [[nodiscard]] Files printKernels() const override {
    Files files;
    for (const Header &header : cuda::getTemplates())
      files[header.name] = header.text;
    auto compiled = compileCudaKernels(sources, options.architecture.value_or(kDefaultArchitecture),
                                       options.threads);
    for (auto [index, source, kernel] : llvm::enumerate(sources, compiled)) {
      std::string stem = "kernel" + std::to_string(index);
      files[stem + ".cu"] = source;
      files[stem + ".ptx"] = kernel.ptx;
      files[stem + ".log"] = kernel.log;
    }
    return files;
  }

  [[nodiscard]] std::vector<std::string> listKernelKeys() const override { return sources; }

  std::vector<std::string> compileKernels(const std::vector<size_t> &places) override {
    auto chosen = llvm::map_range(places, [&](size_t place) { return sources[place]; });
    runtime::LoadReport unused;
    return makeCudaCode({}, options)
        .fetch({chosen.begin(), chosen.end()}, options.architecture.value_or(kDefaultArchitecture),
               unused);
  }

  runtime::LoadReport load() override {
    runtime::LoadReport report;
    executable = runtime::Executable::load(
        generated.plan, makeCudaCode(std::move(sources), options), getLoadOptions(options), report);
    home = executable->getContext();
    if (options.precision >= runtime::ProductPrecision::Tf32 &&
        home->architecture < kFirstTensorCoreArchitecture)
      warnings += "warning: " + home->describe() +
                  " has no tensor cores for tf32 or bf16, so it computes in f32\n";
    return report;
  }

private:
  [[nodiscard]] std::string describeTransport() const {
    const Transport *transport = executable ? executable->getTransport() : nullptr;
    return transport ? ", messages through " + transport->description : "";
  }

  std::vector<std::string> sources;
  /// Where it was loaded.
  const Context *home = nullptr;
};

} // namespace

std::unique_ptr<Program> planForCuda(ParsedGraph graph, const CompileOptions &options) {
  return std::make_unique<CudaProgram>(std::move(graph), options);
}

} // namespace sphere
