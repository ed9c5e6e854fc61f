// An executable is a compiled graph that is ready to run: a plan, the machine code of its kernels,
// and the tables that the plan's recipes describe. The runtime loads and runs it with no compiler
// in reach, so it does not matter where the plan and the code came from. Failures throw Error.

#pragma once

#include "runtime/Error.h"
#include "runtime/cuda/Transport.h"
#include "runtime/plan/LentWorkspace.h"

namespace sphere::runtime {

struct LoadOptions {
  /// A plan for several ranks needs one.
  std::shared_ptr<Communicator> communicator;
  /// False if the host will lend each run its workspace.
  bool reservesWorkspace = true;
  /// On a CPU.
  int threads = 1;
  /// For CUDA.
  std::optional<int> device;
  cuda::TransportKind transport = cuda::TransportKind::Best;
};

struct LoadReport {
  int kernelsCompiled = 0;
  int kernelsFromCache = 0;
  std::string cacheProblem;
  double tableSeconds = 0;
};

template <typename Work> double measureSeconds(Work work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Runs the work items [begin, end). Between a thread's calls in one step, `scratch` keeps the
/// input rings that neighbouring items share; `isFirstCall` says that it holds none yet.
using CpuKernel = void (*)(void *const *arguments, void *scratch, int64_t begin, int64_t end,
                           int64_t isFirstCall);

struct CpuCode {
  std::vector<CpuKernel> kernels;
  /// Keeps them in memory.
  std::shared_ptr<void> owner;
};

/// A host may launch on any of its GPUs, so the machine code is fetched once the GPU is known.
struct CudaCode {
  /// What identifies each kernel, such as its source. Executables share kernels with equal keys.
  std::vector<std::string> keys;
  /// Returns a cubin for each of some keys, and says in the report where they came from.
  std::function<std::vector<std::string>(const std::vector<std::string> &keys, int architecture,
                                         LoadReport &report)>
      fetch;
  /// If it is set, loading on another kind of GPU fails. 90 is sm_90.
  std::optional<int> architecture;
};

/// Several threads may run it at once.
class Executable {
public:
  /// These build the tables, and fill in `report`.
  static std::unique_ptr<Executable> load(Plan plan, CpuCode code, const LoadOptions &options,
                                          LoadReport &report);
  static std::unique_ptr<Executable> load(Plan plan, CudaCode code, const LoadOptions &options,
                                          LoadReport &report);
  virtual ~Executable() = default;

  /// All ranks call this once each has loaded, and before `run`. Returns warnings, as lines.
  virtual std::string connect() { return ""; }
  /// In place of that, and without the other ranks, once they have all connected an equal one.
  virtual void reconnect() {}

  /// Dense tensors, with the types of the plan's signature.
  using Buffers = std::span<void *const>;
  /// The buffers are in host memory.
  virtual Timeline run(Buffers inputs, Buffers outputs, std::optional<LentWorkspace> workspace) = 0;
  /// What a host must lend to a run, if it lends a workspace.
  [[nodiscard]] virtual int64_t getWorkspaceBytes() const { return 0; }

  /// The same on the memory of `device`; it only gives work to `stream`.
  virtual void launch(Buffers inputs, Buffers outputs, std::optional<int> device, void *stream,
                      std::optional<LentWorkspace> workspace) {
    refuseStream();
  }
  virtual void synchronise(void *stream) { refuseStream(); }
  /// Both of those in the context of `getContext`, with an event after each step.
  virtual Timeline runTimed(Buffers inputs, Buffers outputs, void *stream) { refuseStream(); }
  /// Where it was loaded, if that is on a GPU.
  [[nodiscard]] virtual cuda::Context *getContext() const { return nullptr; }
  /// How messages travel between GPUs, once the ranks have connected.
  [[nodiscard]] virtual const cuda::Transport *getTransport() const { return nullptr; }

protected:
  Executable(Plan ownPlan, LoadOptions ownOptions)
      : plan(std::move(ownPlan)), options(std::move(ownOptions)) {
    if (isSharded() && !options.communicator)
      throw Error("the mesh " + plan.mesh + " has " + std::to_string(plan.bytesSent.size()) +
                  " ranks, but the graph was compiled without a communicator");
  }

  [[noreturn]] static void refuseStream() {
    throw Error(
        "only a graph compiled with the target cuda runs on a stream and on device tensors");
  }

  [[nodiscard]] bool isSharded() const { return plan.bytesSent.size() > 1; }
  /// Holds nothing on one rank.
  [[nodiscard]] std::unique_lock<std::mutex> takeTurn() const {
    return isSharded() ? options.communicator->takeTurn() : std::unique_lock<std::mutex>();
  }

  const Plan plan;
  const LoadOptions options;
};

} // namespace sphere::runtime
