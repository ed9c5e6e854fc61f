#include "driver/CudaKernels.h"

#include "codegen/cuda/Generate.h"
#include "driver/DiskCache.h"
#include "runtime/cpu/ThreadPool.h"

namespace sphere {

using namespace runtime::cuda;

std::vector<std::string> takeCudaSources(GeneratedPlan &generated) {
  std::vector<std::string> sources;
  for (GeneratedKernel &kernel : std::exchange(generated.kernels, {}))
    sources.push_back(std::move(kernel.text));
  if (!generated.plan.exchanges.empty())
    sources.push_back(cuda::getCopyKernel());
  return sources;
}

std::vector<CompiledKernel> compileCudaKernels(const std::vector<std::string> &sources,
                                               int architecture, int threads) {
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
static std::vector<std::string> fetchCubins(const std::vector<std::string> &sources,
                                            int architecture, int threads,
                                            runtime::LoadReport &report) {
  DiskCache cache(DiskCache::getDefaultFolder());
  std::string compiler =
      sources.empty() ? "" : Nvrtc::get().identify(cuda::getTemplates(), architecture);
  std::vector<std::string> cubins;
  std::vector<std::string> missing;
  for (const std::string &source : sources)
    if (cubins.emplace_back(cache.load(compiler + source).value_or("")).empty())
      missing.push_back(source);
  std::vector<CompiledKernel> compiled = compileCudaKernels(missing, architecture, threads);
  auto next = compiled.begin();
  for (auto [source, cubin] : llvm::zip(sources, cubins))
    if (cubin.empty())
      cache.store(compiler + source, cubin = std::move(next++->cubin));
  report = {int(missing.size()), int(sources.size() - missing.size()), cache.getProblem()};
  return cubins;
}

runtime::CudaCode makeCudaCode(std::vector<std::string> sources, const CompileOptions &options) {
  auto fetch = [threads = options.threads](const auto &missing, int architecture, auto &report) {
    return fetchCubins(missing, architecture, threads, report);
  };
  return {std::move(sources), fetch, options.architecture};
}

} // namespace sphere
