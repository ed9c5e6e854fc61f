#pragma once

#include "runtime/HostBuffer.h"
#include "runtime/comm/Communicator.h"
#include "runtime/plan/LentWorkspace.h"
#include "runtime/plan/Plan.h"

namespace sphere::runtime {

/// Runs the work items [begin, end). Between a thread's calls in one step, `scratch` keeps the
/// input rings that neighbouring items share; `isFirstCall` says that it holds none yet.
using CpuKernel = void (*)(void *const *arguments, void *scratch, int64_t begin, int64_t end,
                           int64_t isFirstCall);

/// Runs a plan on the thread pool. Several threads may call `run` at once.
class CpuExecutor {
public:
  /// Throws Error if the memory available is too little for it.
  static void checkFits(const Plan &plan, int threads);

  /// Builds the tables. `plan` must outlive the executor.
  CpuExecutor(const Plan &plan, std::vector<CpuKernel> kernels, int threads);

  /// The arena, the staging area, then each thread's scratch.
  [[nodiscard]] int64_t getWorkspaceBytes() const { return workspaceBytes; }
  /// Allocates a workspace now, and not in the first run.
  void reserveWorkspace() { keepWorkspace(takeWorkspace()); }

  /// A plan with exchanges needs a communicator, whose turn the caller holds.
  Timeline run(std::span<void *const> inputs, std::span<void *const> outputs,
               Communicator *communicator);
  Timeline run(std::span<void *const> inputs, std::span<void *const> outputs,
               Communicator *communicator, LentWorkspace workspace);

private:
  class Run;

  HostBuffer takeWorkspace();
  void keepWorkspace(HostBuffer workspace);
  Timeline runSteps(std::span<void *const> inputs, std::span<void *const> outputs,
                    Communicator *communicator, std::byte *workspace);

  const Plan &plan;
  std::vector<CpuKernel> kernels;
  int threads;
  int64_t workspaceBytes;
  std::vector<std::shared_ptr<const HostBuffer>> tables;
  std::mutex mutex;
  std::vector<HostBuffer> idleWorkspaces;
};

} // namespace sphere::runtime
