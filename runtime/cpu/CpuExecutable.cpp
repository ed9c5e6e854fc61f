// Runs a plan on the thread pool.

#include "runtime/AvailableMemory.h"
#include "runtime/Executable.h"
#include "runtime/cpu/BusyThreads.h"
#include "runtime/cpu/Lapack.h"
#include "runtime/cpu/ThreadPool.h"
#include "runtime/cpu/Triangles.h"
#include "runtime/plan/PlanRun.h"
#include "runtime/plan/TableStore.h"

#include <cstring>
#include <map>
#include <utility>

namespace sphere::runtime {
namespace {

constexpr int64_t kPollsPerStep = 32;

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

void checkFits(const Plan &plan, int threads) {
  int64_t building = 0;
  int64_t loaded = 0;
  for (const Table &table : plan.tables)
    if (findTable(table.recipe))
      loaded += table.bytes;
    else
      building = std::max(building, tables::getConstructionBytes(table.recipe));
  // The host may hold its inputs and outputs already.
  int64_t peak = plan.getPeakBytes(threads);
  checkMemoryFits(peak, "the graph", loaded + peak - plan.getWorkingBytes(threads));
  checkMemoryFits(plan.getTableBytes() + building, "building the graph's tables", loaded);
}

/// The sanitizer would look for a signature before the kernel, where there may be no page.
template <typename... Arguments>
[[clang::no_sanitize("function")]] void callKernel(CpuKernel kernel, Arguments... arguments) {
  kernel(arguments...);
}

class CpuExecutable final : public Executable {
public:
  CpuExecutable(Plan ownPlan, CpuCode code, const LoadOptions &options);

  Timeline run(Buffers inputs, Buffers outputs, std::optional<LentWorkspace> lent) override;
  [[nodiscard]] int64_t getWorkspaceBytes() const override {
    return LentWorkspace::pad(workspaceBytes);
  }

private:
  class Run;

  HostBuffer takeWorkspace();
  void keepWorkspace(HostBuffer workspace);
  Timeline runSteps(Buffers inputs, Buffers outputs, std::byte *workspace);

  CpuCode code;
  int threads = options.threads;
  /// The arena, the staging area, then the scratch of each thread that is busy in a step.
  int64_t workspaceBytes = plan.getWorkingBytes(threads) - plan.getTableBytes();
  std::vector<std::shared_ptr<const HostBuffer>> tables;
  std::mutex mutex;
  std::vector<HostBuffer> idleWorkspaces;
};

CpuExecutable::CpuExecutable(Plan ownPlan, CpuCode code, const LoadOptions &options)
    : Executable(std::move(ownPlan), options), code(std::move(code)) {
  checkFits(plan, threads);
  for (const Step &step : plan.steps)
    if (const auto *call = std::get_if<TriangleCall>(&step.call); call && call->inverts())
      Lapack::get();
  for (const Table &table : plan.tables)
    tables.push_back(acquireTable(table));
  if (options.reservesWorkspace)
    keepWorkspace(takeWorkspace());
}

HostBuffer CpuExecutable::takeWorkspace() {
  std::scoped_lock lock(mutex);
  if (idleWorkspaces.empty()) {
    checkMemoryFits(workspaceBytes, "the workspace of a call");
    return HostBuffer(workspaceBytes);
  }
  HostBuffer workspace = std::move(idleWorkspaces.back());
  idleWorkspaces.pop_back();
  return workspace;
}

void CpuExecutable::keepWorkspace(HostBuffer workspace) {
  std::scoped_lock lock(mutex);
  idleWorkspaces.push_back(std::move(workspace));
}

/// One call.
class CpuExecutable::Run final : public PlanRun {
public:
  Run(const CpuExecutable &executable, Buffers inputs, Buffers outputs, std::byte *workspace)
      : PlanRun(executable.plan, inputs, outputs, workspace), executable(executable) {}

  [[nodiscard]] Timeline getTimeline() const { return makeTimeline(begun, durations); }

private:
  [[nodiscard]] void *getTable(int64_t index) const override {
    return executable.tables[index]->data();
  }

  void copy(void *to, const void *from, int64_t bytes) override { std::memcpy(to, from, bytes); }

  void afterStep(size_t index) override {
    auto now = std::chrono::steady_clock::now();
    durations[index] += now - std::exchange(lastEnded, now);
  }

  void compute(const Step &step) override {
    std::vector<void *> arguments;
    arguments.reserve(step.arguments.size());
    for (const BufferRef &buffer : step.arguments)
      arguments.push_back(locate(buffer));
    std::vector<uint8_t> isFirstCall(executable.threads, 1);
    std::byte *scratch = workspace + plan.arenaBytes + plan.stagingBytes;
    std::exception_ptr failure;
    int busy = countBusyThreads(step, executable.threads);
    // A small step is over before a poll would help.
    bool polls = !inFlight.empty() && !isSmall(step);
    if (const auto *call = std::get_if<TriangleCall>(&step.call)) {
      runtime::run(*call, arguments, scratch, busy);
      return;
    }
    parallelFor(busy, step.itemCount, [&](int thread, int64_t begin, int64_t end) {
      // MPI moves messages only while it is called, so the caller's thread polls
      // between items.
      int64_t grain = polls ? std::max<int64_t>(1, step.itemCount / kPollsPerStep) : end - begin;
      for (; begin < end; begin += grain) {
        callKernel(executable.code.kernels[step.index], arguments.data(),
                   scratch + thread * step.scratchBytes, begin, std::min(end, begin + grain),
                   std::exchange(isFirstCall[thread], 0));
        if (thread == 0 && !failure)
          failure = pollAll();
      }
    });
    if (failure)
      std::rethrow_exception(failure);
  }

  std::exception_ptr pollAll() noexcept {
    try {
      for (auto &[index, transfer] : inFlight)
        transfer->poll();
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

  void move(const std::vector<Move> &moves) const {
    for (const Move &move : moves)
      move.copy.run(locate(move.from), locate(move.to), executable.threads);
  }

  [[nodiscard]] std::vector<Message> address(const std::vector<Packet> &packets) const {
    std::vector<Message> messages;
    messages.reserve(packets.size());
    for (const Packet &packet : packets)
      messages.push_back({packet.peer, locate(packet.buffer), packet.bytes});
    return messages;
  }

  void start(int64_t index) override {
    const Exchange &exchange = plan.exchanges[index];
    move(exchange.packs);
    inFlight[index] =
        communicator->start(Channel::Data, address(exchange.sends), address(exchange.receives));
  }

  void wait(int64_t index) override {
    move(plan.exchanges[index].ownMoves);
    communicator->wait(*inFlight[index]);
    inFlight.erase(index);
    move(plan.exchanges[index].unpacks);
  }

  const CpuExecutable &executable;
  Timeline::value_type begun = std::chrono::steady_clock::now(), lastEnded = begun;
  std::vector<std::chrono::nanoseconds> durations =
      std::vector<std::chrono::nanoseconds>(plan.steps.size());
  Communicator *communicator = executable.options.communicator.get();
  std::map<int64_t, std::unique_ptr<Transfer>> inFlight;
};

Timeline CpuExecutable::runSteps(Buffers inputs, Buffers outputs, std::byte *workspace) {
  Run call(*this, inputs, outputs, workspace);
  for (size_t i = 0; i < outputs.size(); ++i)
    if (!plan.signature.outputs[i].updates)
      touchHugePages(outputs[i], plan.signature.outputs[i].getBytes(), threads);
  call.run();
  return call.getTimeline();
}

Timeline CpuExecutable::run(Buffers inputs, Buffers outputs, std::optional<LentWorkspace> lent) {
  std::unique_lock turn = takeTurn();
  if (lent)
    return runSteps(inputs, outputs, lent->claim(workspaceBytes));
  HostBuffer workspace = takeWorkspace();
  Timeline timeline;
  try {
    timeline = runSteps(inputs, outputs, workspace.data());
  } catch (...) {
    if (!plan.exchanges.empty())
      retainAfterFailure(std::make_shared<HostBuffer>(std::move(workspace)));
    throw;
  }
  keepWorkspace(std::move(workspace));
  return timeline;
}

} // namespace

std::unique_ptr<Executable> Executable::load(Plan plan, CpuCode code, const LoadOptions &options,
                                             LoadReport &report) {
  std::unique_ptr<Executable> loaded;
  report.tableSeconds = measureSeconds(
      [&] { loaded = std::make_unique<CpuExecutable>(std::move(plan), std::move(code), options); });
  return loaded;
}

} // namespace sphere::runtime
