#include "codegen/cuda/Generate.h"
#include "driver/CompiledProgram.h"
#include "driver/DiskCache.h"
#include "runtime/Error.h"
#include "runtime/cpu/ThreadPool.h"
#include "runtime/cuda/Executor.h"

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

/// Among the ranks of this machine, as the launcher says.
int getLocalRank(const runtime::Communicator &communicator) {
  for (const char *name : {"OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"})
    if (int rank = 0; std::getenv(name) &&
                      !llvm::StringRef(std::getenv(name)).getAsInteger(10, rank) && rank >= 0)
      return rank;
  return communicator.getRank();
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

  ~CudaProgram() override {
    std::unique_lock turn = ranks.transport ? takeTurn() : std::unique_lock<std::mutex>();
    for (auto &[context, executor] : executors)
      if (executor)
        executor->finish(ranks);
  }

  [[nodiscard]] int64_t getPeakBytes() const override { return generated.plan.getPeakBytes(0); }
  [[nodiscard]] int64_t getHostBytes() const override {
    return getPeakBytes() - generated.plan.getWorkingBytes(0);
  }

  [[nodiscard]] std::string explain() const override {
    constexpr std::array kPrecisions = {"full", "tf32", "bf16"};
    return "target: cuda" + (home ? " on " + home->describe() : "") + ", precision " +
           kPrecisions[size_t(options.precision)] +
           (ranks.transport ? ", messages through " + ranks.transport->description : "") + "\n" +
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

  LoadReport load() override {
    checkHasCommunicator();
    if (getRankCount() == 1)
      home = &Context::choose(options.device);
    else if (const auto &own = options.communicator->deviceTransports[0]; own && !options.device)
      home = &own->context;
    else
      home = &Context::choose(options.device, getLocalRank(*options.communicator));
    if (options.architecture.value_or(home->architecture) != home->architecture)
      throw Error("the graph is to be compiled for sm_" + std::to_string(*options.architecture) +
                  ", but runs on " + home->describe() + "; leave the option arch out");
    if (options.precision != runtime::ProductPrecision::Full &&
        home->architecture < kFirstTensorCoreArchitecture)
      warnings += "warning: " + home->describe() +
                  " has no tensor cores for tf32 or bf16, so it computes in f32\n";
    Context::Scope scope(*home);
    LoadReport report;
    executors[home] = createExecutor(*home, report);
    workspaceBytes = runtime::LentWorkspace::pad(executors[home]->getWorkspaceBytes());
    return report;
  }

  void connect() override {
    if (getRankCount() == 1)
      return;
    Context::Scope scope(*home);
    ranks = {options.communicator.get(),
             connectTransport(*options.communicator, *home, options.transport)};
    if (!ranks.transport->fallbackReason.empty())
      warnings += "warning: messages go through host memory, which is slow, since " +
                  ranks.transport->fallbackReason + "; the option transport=host accepts that\n";
  }

  void reconnect() override {
    ranks = {options.communicator.get(), findTransport(*options.communicator, options.transport)};
  }

  [[nodiscard]] int64_t getWorkspaceBytes() const override { return workspaceBytes; }

  void runIn(std::span<void *const>, std::span<void *const>, runtime::LentWorkspace) override {
    throw Error("the workspace of a graph for cuda is on the GPU; lend it to a launch");
  }

  runtime::Timeline run(std::span<void *const> inputs, std::span<void *const> outputs) override {
    std::unique_lock turn = takeTurn();
    Context::Scope scope(*home);
    return getExecutor(*home, nullptr).runFromHost(inputs, outputs, ranks);
  }

  void launch(std::span<void *const> inputs, std::span<void *const> outputs,
              std::optional<int> device, void *stream,
              std::optional<runtime::LentWorkspace> workspace) override {
    for (auto [buffers, tensors] :
         {std::pair(inputs, &getSignature().inputs), {outputs, &getSignature().outputs}})
      for (auto [buffer, tensor] : llvm::zip(buffers, *tensors))
        if (reinterpret_cast<uintptr_t>(buffer) % kTensorAlignment != 0)
          throw Error("'" + tensor.name +
                      "' must start on a multiple of 16 bytes; pass a copy of it");
    std::unique_lock turn = takeTurn();
    Context &context = findContext(stream, device);
    Context::Scope scope(context);
    getExecutor(context, stream).launch(inputs, outputs, stream, ranks, workspace);
  }

  void synchronise(void *stream) override {
    std::unique_lock turn = takeTurn();
    Context::Scope scope(findContext(stream, std::nullopt));
    Executor::synchronise(stream, ranks);
  }

  runtime::Timeline runTimed(std::span<void *const> inputs, std::span<void *const> outputs,
                             void *stream) override {
    std::unique_lock turn = takeTurn();
    Context::Scope scope(*home);
    return getExecutor(*home, stream).runTimed(inputs, outputs, stream, ranks);
  }

  [[nodiscard]] Context *getContext() const override { return home; }

private:
  /// If no tensor tells the device, a default stream is that of the program's first.
  Context &findContext(void *stream, std::optional<int> device) const {
    if (!device && reinterpret_cast<uintptr_t>(stream) <= Driver::kLastDefaultStream)
      device = home->device;
    Context &context = Context::of(stream, device);
    if (ranks.transport && &context != home)
      throw Error("this rank is on " + home->describe() +
                  ", and cannot run in another context, on " + context.describe());
    return context;
  }

  Executor &getExecutor(Context &context, void *stream) {
    std::scoped_lock lock(mutex);
    std::unique_ptr<Executor> &executor = executors[&context];
    if (!executor && isCapturing(stream))
      throw Error("the graph is not yet loaded on " + context.describe() +
                  "; run it there once before capturing it");
    if (LoadReport report; !executor)
      executor = createExecutor(context, report);
    return *executor;
  }

  std::unique_ptr<Executor> createExecutor(Context &context, LoadReport &report) const {
    DiskCache cache(DiskCache::getDefaultFolder());
    std::string compiler =
        sources.empty() ? "" : Nvrtc::get().identify(cuda::getTemplates(), context.architecture);
    std::vector<Resource> kernels(sources.size());
    std::vector<std::string> missing;
    for (auto [source, kernel] : llvm::zip(sources, kernels)) {
      kernel = context.findKernel(source);
      if (auto cubin = kernel ? std::nullopt : cache.load(compiler + source))
        kernel = context.loadKernel(source, *cubin);
      if (!kernel)
        missing.push_back(source);
    }
    std::vector<CompiledKernel> compiled =
        compileAll(missing, context.architecture, options.threads);
    auto next = compiled.begin();
    for (auto [source, kernel] : llvm::zip(sources, kernels)) {
      if (!kernel) {
        cache.store(compiler + source, next->cubin);
        kernel = context.loadKernel(source, next++->cubin);
      }
    }
    report = {int(missing.size()), int(sources.size() - missing.size()), cache.getProblem()};

    auto start = std::chrono::steady_clock::now();
    auto executor = std::make_unique<Executor>(generated.plan, context, std::move(kernels),
                                               options.reservesWorkspace);
    report.tableSeconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return executor;
  }

  std::vector<std::string> sources;
  /// Where it was loaded, and where it runs on host tensors.
  Context *home = nullptr;
  int64_t workspaceBytes = 0;
  Executor::Ranks ranks;
  std::mutex mutex;
  std::map<Context *, std::unique_ptr<Executor>> executors;
};

} // namespace

std::unique_ptr<Program> planForCuda(ParsedGraph graph, const CompileOptions &options) {
  return std::make_unique<CudaProgram>(std::move(graph), options);
}

} // namespace sphere
