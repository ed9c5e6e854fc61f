#include "codegen/cuda/Generate.h"
#include "driver/CompiledProgram.h"
#include "driver/DiskCache.h"
#include "runtime/cpu/ThreadPool.h"
#include "runtime/cuda/Compiler.h"

namespace sphere {
namespace {

using namespace runtime::cuda;

/// What `--emit-dir` compiles for, unless it is told.
constexpr int kDefaultArchitecture = 90;
constexpr int kFirstTensorCoreArchitecture = 80;

std::vector<CompiledKernel> compileAll(const std::vector<std::string> &sources, int architecture,
                                       int threads) {
  std::vector<CompiledKernel> compiled(sources.size());
  std::vector<std::exception_ptr> failures(sources.size());
  runtime::parallelFor(threads, std::ssize(sources), [&](int, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      try {
        compiled[i] = Nvrtc::get().compile(sources[i], cuda::getTemplates(), architecture);
      } catch (...) {
        failures[i] = std::current_exception();
      }
    }
  });
  for (const std::exception_ptr &failure : failures)
    if (failure)
      std::rethrow_exception(failure);
  return compiled;
}

/// From the disk cache, or else from NVRTC.
std::vector<std::string> fetchCubins(const std::vector<std::string> &sources, int architecture,
                                     int threads, runtime::LoadReport &report) {
  DiskCache cache(DiskCache::getDefaultFolder());
  std::string compiler =
      sources.empty() ? "" : Nvrtc::get().identify(cuda::getTemplates(), architecture);
  std::vector<std::string> cubins;
  std::vector<std::string> missing;
  for (const std::string &source : sources)
    if (cubins.emplace_back(cache.load(compiler + source).value_or("")).empty())
      missing.push_back(source);
  std::vector<CompiledKernel> compiled = compileAll(missing, architecture, threads);
  auto next = compiled.begin();
  for (auto [source, cubin] : llvm::zip(sources, cubins))
    if (cubin.empty())
      cache.store(compiler + source, cubin = std::move(next++->cubin));
  report = {int(missing.size()), int(sources.size() - missing.size()), cache.getProblem()};
  return cubins;
}

class CudaProgram final : public CompiledProgram {
public:
  CudaProgram(ParsedGraph graph, const CompileOptions &options)
      : CompiledProgram(std::move(graph), options) {
    for (GeneratedKernel &kernel : std::exchange(generated.kernels, {}))
      sources.push_back(std::move(kernel.text));
    if (!generated.plan.exchanges.empty())
      sources.push_back(cuda::getCopyKernel());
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
    auto compiled =
        compileAll(sources, options.architecture.value_or(kDefaultArchitecture), options.threads);
    for (auto [index, source, kernel] : llvm::enumerate(sources, compiled)) {
      std::string stem = "kernel" + std::to_string(index);
      files[stem + ".cu"] = source;
      files[stem + ".ptx"] = kernel.ptx;
      files[stem + ".log"] = kernel.log;
    }
    return files;
  }

  runtime::LoadReport load() override {
    runtime::LoadReport report;
    auto fetch = [threads = options.threads](const auto &sources, int architecture, auto &report) {
      return fetchCubins(sources, architecture, threads, report);
    };
    executable = runtime::Executable::load(
        generated.plan, runtime::CudaCode{std::move(sources), fetch, options.architecture},
        getLoadOptions(options), report);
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
