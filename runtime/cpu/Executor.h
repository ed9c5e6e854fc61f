#pragma once

#include "runtime/HostBuffer.h"
#include "runtime/Plan.h"
#include "runtime/comm/Communicator.h"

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

  /// Builds the tables and the first workspace. `plan` must outlive the executor.
  CpuExecutor(const Plan &plan, std::vector<CpuKernel> kernels, int threads);

  /// A plan with exchanges needs a communicator, whose turn the caller holds.
  Timeline run(std::span<void *const> inputs, std::span<void *const> outputs,
               Communicator *communicator);

private:
  class Run;

  /// The arena, the staging area, then each thread's scratch.
  HostBuffer takeWorkspace();

  const Plan &plan;
  std::vector<CpuKernel> kernels;
  int threads;
  std::vector<std::shared_ptr<const HostBuffer>> tables;
  std::mutex mutex;
  std::vector<HostBuffer> idleWorkspaces;
};

} // namespace sphere::runtime
