#include "runtime/cpu/Executor.h"

#include "runtime/TableStore.h"
#include "runtime/cpu/ThreadPool.h"

#include <utility>

namespace sphere::runtime {
namespace {

/// Waking a worker takes longer than a step with fewer operations and bytes than this.
constexpr double kSmallestParallelStep = 5e5;

/// A fresh output has no pages yet. Threads that share out its rings would all fault on the same
/// huge pages at once, and each clear a copy; here each takes pages of its own.
void touchHugePages(void *output, int64_t bytes, int threads) {
  if (threads == 1 || bytes < 4 * kHugePage)
    return;
  parallelFor(threads, bytes / kHugePage, [&](int, int64_t begin, int64_t end) {
    for (int64_t page = begin; page < end; ++page)
      static_cast<char *>(output)[page * kHugePage] = 0;
  });
}

} // namespace

CpuExecutor::CpuExecutor(const Plan &plan, std::vector<CpuKernel> kernels, int threads)
    : plan(plan), kernels(std::move(kernels)), threads(threads) {
  int64_t constructionBytes = 0;
  for (const Table &table : plan.tables)
    constructionBytes = std::max(constructionBytes, tables::getConstructionBytes(table.recipe));
  checkMemoryFits(std::max(plan.getPeakBytes(threads), plan.getTableBytes() + constructionBytes),
                  "the graph");
  for (const Table &table : plan.tables)
    tables.push_back(acquireTable(table));
  idleWorkspaces.push_back(takeWorkspace());
}

HostBuffer CpuExecutor::takeWorkspace() {
  std::scoped_lock lock(mutex);
  if (idleWorkspaces.empty())
    return HostBuffer(plan.arenaBytes + threads * plan.getScratchBytes());
  HostBuffer workspace = std::move(idleWorkspaces.back());
  idleWorkspaces.pop_back();
  return workspace;
}

void CpuExecutor::run(std::span<void *const> inputs, std::span<void *const> outputs) {
  HostBuffer workspace = takeWorkspace();
  auto resolve = [&](const BufferRef &buffer) -> void * {
    switch (buffer.space) {
    case BufferRef::Space::Input:
      return inputs[buffer.position];
    case BufferRef::Space::Output:
      return outputs[buffer.position];
    case BufferRef::Space::Table:
      return tables[buffer.position]->data();
    case BufferRef::Space::Arena:
      break;
    }
    return workspace.data() + buffer.position;
  };

  for (size_t i = 0; i < outputs.size(); ++i)
    touchHugePages(outputs[i], plan.signature.outputs[i].getBytes(), threads);

  std::byte *scratch = workspace.data() + plan.arenaBytes;
  int64_t scratchBytes = plan.getScratchBytes();
  std::vector<void *> arguments;
  std::vector<uint8_t> isFirstCall;
  for (const Step &step : plan.steps) {
    arguments.clear();
    for (const BufferRef &buffer : step.arguments)
      arguments.push_back(resolve(buffer));
    isFirstCall.assign(threads, 1);
    bool isSmall = step.operations + step.trafficBytes < kSmallestParallelStep;
    parallelFor(isSmall ? 1 : threads, step.itemCount, [&](int thread, int64_t begin, int64_t end) {
      kernels[step.kernel](arguments.data(), scratch + thread * scratchBytes, begin, end,
                           std::exchange(isFirstCall[thread], 0));
    });
  }
  std::scoped_lock lock(mutex);
  idleWorkspaces.push_back(std::move(workspace));
}

} // namespace sphere::runtime
