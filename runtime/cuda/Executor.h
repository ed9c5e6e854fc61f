#pragma once

#include "runtime/cuda/Copies.h"
#include "runtime/cuda/MathLibraries.h"
#include "runtime/cuda/Solver.h"
#include "runtime/cuda/Transport.h"
#include "runtime/plan/LentWorkspace.h"

namespace sphere::runtime::cuda {

/// Kernels move 128 bits at a time.
inline constexpr int64_t kTensorAlignment = 16;

/// Runs a plan in one context, which is current in every call. Unless it is lent one, each run
/// takes its workspace from a pool in the order of its stream, so any threads, streams and captured
/// graphs may run at once.
class Executor {
public:
  /// For a plan with exchanges. The caller of a run holds the communicator's turn.
  struct Ranks {
    Communicator *communicator = nullptr;
    std::shared_ptr<Transport> transport;
  };

  /// Builds the tables. If `plan` has exchanges, the last kernel copies their blocks.
  Executor(const Plan &plan, Context &context, std::vector<Resource> kernels,
           bool reservesWorkspace);
  /// Waits for the runs that are not captured; for other ranks no longer than the time-out. It must
  /// be called before the executor goes, and needs no current context.
  void finish(const Ranks &ranks) noexcept;

  /// Gets the number of a step in the plan.
  using StepHook = std::function<void(size_t)>;

  /// Only gives work to `stream`. `afterStep` may give it more.
  void launch(std::span<void *const> inputs, std::span<void *const> outputs, Handle stream,
              const Ranks &ranks, std::optional<LentWorkspace> lent,
              const StepHook &afterStep = nullptr);
  /// Launches, and waits.
  Timeline runTimed(std::span<void *const> inputs, std::span<void *const> outputs, Handle stream,
                    const Ranks &ranks);
  /// Copies from and to host memory, and waits.
  Timeline runFromHost(std::span<void *const> inputs, std::span<void *const> outputs,
                       const Ranks &ranks);

  static void synchronise(Handle stream, const Ranks &ranks);

  [[nodiscard]] int64_t getWorkspaceBytes() const {
    return workOffset + std::max(libraryCalls.getWorkBytes(), solver.getWorkBytes());
  }

private:
  class Run;

  const Plan &plan;
  Context &context;
  std::vector<Resource> kernels, tables;
  LibraryCalls libraryCalls;
  Solver solver;
  std::optional<Copies> copies;
  /// The workspace is the arena, the staging area, and from here the libraries' memory.
  int64_t workOffset;
  std::mutex mutex;
  /// Waits for each run, so that one wait covers them all.
  Resource allRuns;
  Resource runEnded;
  /// Without it, each synchronisation would hand the workspace back, and each run map it again.
  Resource poolClaim;
};

} // namespace sphere::runtime::cuda
