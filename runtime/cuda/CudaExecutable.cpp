// Runs a plan on GPUs, with one executor for each context in which the host launches it.

#include "runtime/Error.h"
#include "runtime/Executable.h"
#include "runtime/cuda/Executor.h"

namespace sphere::runtime {
namespace {

using namespace cuda;

class CudaExecutable final : public Executable {
public:
  CudaExecutable(Plan ownPlan, CudaCode ownCode, const LoadOptions &options, LoadReport &report)
      : Executable(std::move(ownPlan), options), code(std::move(ownCode)) {
    home = &chooseHome(isSharded() ? options.communicator.get() : nullptr, options.device);
    if (code.architecture.value_or(home->architecture) != home->architecture)
      throw Error("the graph is to be compiled for sm_" + std::to_string(*code.architecture) +
                  ", but runs on " + home->describe() + "; leave the option arch out");
    Context::Scope scope(*home);
    executors[home] = createExecutor(*home, report);
    workspaceBytes = LentWorkspace::pad(executors[home]->getWorkspaceBytes());
  }

  ~CudaExecutable() override {
    std::unique_lock turn = ranks.transport ? takeTurn() : std::unique_lock<std::mutex>();
    for (auto &[context, executor] : executors)
      if (executor)
        executor->finish(ranks);
  }

  std::string connect() override {
    if (!isSharded())
      return "";
    Context::Scope scope(*home);
    ranks = {options.communicator.get(),
             connectTransport(*options.communicator, *home, options.transport)};
    if (!ranks.transport->orderingProblem.empty())
      return "warning: " + ranks.transport->orderingProblem +
             ", so this graph can deadlock if another communicator, such as that of "
             "DistributedDataParallel, sends while it runs\n";
    if (ranks.transport->fallbackReason.empty())
      return "";
    return "warning: messages go through host memory, which is slow, since " +
           ranks.transport->fallbackReason + "; the option transport=host accepts that\n";
  }

  void reconnect() override {
    ranks = {options.communicator.get(), findTransport(*options.communicator, options.transport)};
  }

  [[nodiscard]] int64_t getWorkspaceBytes() const override { return workspaceBytes; }

  Timeline run(Buffers inputs, Buffers outputs, std::optional<LentWorkspace> workspace) override {
    if (workspace)
      throw Error("the workspace of a graph for cuda is on the GPU; lend it to a launch");
    std::unique_lock turn = takeTurn();
    Context::Scope scope(*home);
    return getExecutor(*home, nullptr).runFromHost(inputs, outputs, ranks);
  }

  void launch(Buffers inputs, Buffers outputs, std::optional<int> device, void *stream,
              std::optional<LentWorkspace> workspace) override {
    for (auto [buffers, tensors] :
         {std::pair(inputs, &plan.signature.inputs), {outputs, &plan.signature.outputs}})
      for (size_t i = 0; i < buffers.size(); ++i)
        if (reinterpret_cast<uintptr_t>(buffers[i]) % kTensorAlignment != 0)
          throw Error("'" + (*tensors)[i].name +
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

  Timeline runTimed(Buffers inputs, Buffers outputs, void *stream) override {
    std::unique_lock turn = takeTurn();
    Context::Scope scope(*home);
    return getExecutor(*home, stream).runTimed(inputs, outputs, stream, ranks);
  }

  [[nodiscard]] Context *getContext() const override { return home; }
  [[nodiscard]] const Transport *getTransport() const override { return ranks.transport.get(); }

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
    std::vector<Resource> kernels;
    std::vector<std::string> missing;
    for (const std::string &key : code.keys)
      if (!kernels.emplace_back(context.findKernel(key)))
        missing.push_back(key);
    std::vector<std::string> cubins = code.fetch(missing, context.architecture, report);
    report.kernelsFromCache += int(kernels.size() - missing.size());
    for (size_t i = 0, next = 0; i < kernels.size(); ++i)
      if (!kernels[i])
        kernels[i] = context.loadKernel(code.keys[i], cubins.at(next++));
    std::unique_ptr<Executor> executor;
    report.tableSeconds = measureSeconds([&] {
      executor =
          std::make_unique<Executor>(plan, context, std::move(kernels), options.reservesWorkspace);
    });
    return executor;
  }

  CudaCode code;
  /// Where it was loaded, and where it runs on host tensors.
  Context *home = nullptr;
  int64_t workspaceBytes = 0;
  Executor::Ranks ranks;
  std::mutex mutex;
  std::map<Context *, std::unique_ptr<Executor>> executors;
};

} // namespace

std::unique_ptr<Executable> Executable::load(Plan plan, CudaCode code, const LoadOptions &options,
                                             LoadReport &report) {
  return std::make_unique<CudaExecutable>(std::move(plan), std::move(code), options, report);
}

} // namespace sphere::runtime
