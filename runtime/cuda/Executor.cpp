#include "runtime/cuda/Executor.h"

#include "runtime/plan/PlanRun.h"

namespace sphere::runtime::cuda {

static constexpr const char *kWorkspace = "the workspace of the graph";

Executor::Executor(const Plan &plan, Context &context, std::vector<Resource> loaded,
                   bool reservesWorkspace)
    : plan(plan), context(context), kernels(std::move(loaded)), libraryCalls(plan, context),
      solver(plan, context), workOffset((plan.arenaBytes + plan.stagingBytes + kWorkAlignment - 1) /
                                        kWorkAlignment * kWorkAlignment),
      allRuns(context.createStream()), runEnded(context.createEvent()) {
  // Before the tables, which are slow to build. The pool then has the memory for the first run.
  if (reservesWorkspace) {
    poolClaim = context.claimFromPool(getWorkspaceBytes());
    context.allocateOnStream(getWorkspaceBytes(), allRuns.get(), kWorkspace);
  }
  Driver::get().synchroniseStream(allRuns.get());
  // A kernel gets more than 48 kB only if it asks.
  for (const Step &step : plan.steps)
    if (step.blockThreads > 0 && step.scratchBytes > 0)
      Driver::get().setFunctionAttribute(kernels[step.index].get(), Driver::kMostSharedMemory,
                                         int(step.scratchBytes));
  for (const Table &table : plan.tables)
    tables.push_back(context.acquireTable(table));
  if (!plan.exchanges.empty())
    copies.emplace(plan, context, kernels.back());
}

void Executor::finish(const Ranks &ranks) noexcept {
  context.cleanUp([&] {
    try {
      synchronise(allRuns.get(), ranks);
    } catch (const std::exception &) {
      // The messages have been aborted, so what is left of the work ends.
      Driver::get().synchroniseStream.call(allRuns.get());
    }
    context.trim();
  });
}

/// One call.
class Executor::Run final : public PlanRun {
public:
  Run(Executor &executor, std::span<void *const> inputs, std::span<void *const> outputs,
      void *workspace, Handle stream, const Ranks &ranks, const StepHook &hook)
      : PlanRun(executor.plan, inputs, outputs, static_cast<std::byte *>(workspace)),
        executor(executor), stream(stream), ranks(ranks), hook(hook) {}

private:
  [[nodiscard]] void *getTable(int64_t index) const override {
    return executor.tables[index].get();
  }

  void copy(void *to, const void *from, int64_t bytes) override {
    Driver::get().copyOnDevice(to, from, bytes, stream);
  }

  void afterStep(size_t index) override {
    if (hook)
      hook(index);
  }

  void compute(const Step &step) override {
    std::vector<void *> buffers(step.arguments.size());
    std::ranges::transform(step.arguments, buffers.begin(), std::cref(resolve));
    const auto *triangles = std::get_if<TriangleCall>(&step.call);
    if (triangles && triangles->inverts())
      executor.solver.run(step, executor.kernels[step.index], std::move(buffers),
                          workspace + executor.workOffset, stream);
    else if (step.blockThreads > 0)
      cuda::launch(executor.kernels[step.index], step.itemCount, step.blockThreads,
                   std::as_writable_bytes(std::span(buffers)), stream, step.scratchBytes);
    else
      executor.libraryCalls.run(step.call, buffers, workspace + executor.workOffset, stream);
  }

  [[nodiscard]] std::vector<Message> address(const std::vector<Packet> &packets) const {
    std::vector<Message> messages;
    for (const Packet &packet : packets)
      if (packet.bytes > 0)
        messages.push_back({packet.peer, resolve(packet.buffer), packet.bytes});
    return messages;
  }

  void start(int64_t index) override {
    const Exchange &exchange = plan.exchanges[index];
    executor.copies->run(exchange.packs, resolve, stream);
    std::vector<Message> sends = address(exchange.sends);
    if (!ranks.transport->usesCommunicator)
      ranks.communicator->countSent(sends);
    waits[index] =
        ranks.transport->start(*ranks.communicator, sends, address(exchange.receives), stream);
  }

  void wait(int64_t index) override {
    executor.copies->run(plan.exchanges[index].ownMoves, resolve, stream);
    waits.extract(index).mapped()(stream);
    executor.copies->run(plan.exchanges[index].unpacks, resolve, stream);
  }

  Executor &executor;
  Handle stream;
  const Ranks &ranks;
  const StepHook &hook;
  Resolver resolve = [this](const BufferRef &buffer) { return locate(buffer); };
  std::map<int64_t, Transport::Wait> waits;
};

void Executor::launch(std::span<void *const> inputs, std::span<void *const> outputs, Handle stream,
                      const Ranks &ranks, std::optional<LentWorkspace> lent,
                      const StepHook &afterStep) {
  Resource workspace;
  try {
    if (ranks.transport) {
      ranks.communicator->checkHealthy();
      ranks.transport->checkHealthy();
    }
    if (!lent)
      workspace = context.allocateOnStream(getWorkspaceBytes(), stream, kWorkspace);
    Run(*this, inputs, outputs, lent ? lent->claim(getWorkspaceBytes()) : workspace.get(), stream,
        ranks, afterStep)
        .run();
  } catch (const std::exception &error) {
    // Before the workspace goes, which messages in flight would still reach.
    if (ranks.transport) {
      ranks.communicator->abort(error.what());
      ranks.transport->abort();
    }
    throw;
  }
  workspace.reset();
  if (!isCapturing(stream)) {
    std::scoped_lock lock(mutex);
    orderStreams(stream, allRuns.get(), runEnded);
  }
}

void Executor::synchronise(Handle stream, const Ranks &ranks) {
  if (ranks.transport)
    ranks.transport->synchronise(*ranks.communicator, stream);
  else
    Driver::get().synchroniseStream(stream);
}

Timeline Executor::runTimed(std::span<void *const> inputs, std::span<void *const> outputs,
                            Handle stream, const Ranks &ranks) {
  const Driver &driver = Driver::get();
  // A long loop would need an event for each step of each trip, so they are read in batches.
  constexpr size_t kMostMarks = 4096;
  std::vector<Resource> marks;
  std::vector<size_t> markedSteps;
  std::vector<std::chrono::nanoseconds> durations(plan.steps.size());
  auto record = [&] {
    if (marks.size() == markedSteps.size())
      marks.push_back(context.createEvent(/*isTimed=*/true));
    driver.recordEvent(marks[markedSteps.size()].get(), stream);
  };
  auto collect = [&] {
    synchronise(stream, ranks);
    for (size_t i = 0; i < markedSteps.size(); ++i) {
      float milliseconds = 0;
      driver.getMilliseconds(&milliseconds, marks[i].get(), marks[i + 1].get());
      durations[markedSteps[i]] += std::chrono::nanoseconds(int64_t(1e6 * milliseconds));
    }
    std::swap(marks.front(), marks[markedSteps.size()]);
    markedSteps.clear();
  };
  auto begin = std::chrono::steady_clock::now();
  record();
  launch(inputs, outputs, stream, ranks, std::nullopt, [&](size_t step) {
    markedSteps.push_back(step);
    record();
    if (markedSteps.size() == kMostMarks)
      collect();
  });
  collect();
  return makeTimeline(begin, durations);
}

Timeline Executor::runFromHost(std::span<void *const> inputs, std::span<void *const> outputs,
                               const Ranks &ranks) {
  const Driver &driver = Driver::get();
  Resource stream = context.createStream();
  std::vector<Resource> memory;
  auto allocate = [&](const std::vector<TensorInfo> &tensors) {
    std::vector<void *> buffers;
    buffers.reserve(tensors.size());
    for (const TensorInfo &tensor : tensors)
      buffers.push_back(memory
                            .emplace_back(context.allocateOnStream(tensor.getBytes(), stream.get(),
                                                                   "'" + tensor.name + "'"))
                            .get());
    return buffers;
  };
  std::vector<void *> from = allocate(plan.signature.inputs);
  std::vector<void *> to = allocate(plan.signature.outputs);
  for (size_t i = 0; i < from.size(); ++i)
    if (int64_t bytes = plan.signature.inputs[i].getBytes(); bytes > 0)
      driver.copyToDevice(from[i], inputs[i], bytes, stream.get());

  // It waits first, since a copy to pageable memory would wait for a dead rank for ever.
  Timeline timeline = runTimed(from, to, stream.get(), ranks);
  for (size_t i = 0; i < to.size(); ++i)
    if (int64_t bytes = plan.signature.outputs[i].getBytes(); bytes > 0)
      driver.copyToHost(outputs[i], to[i], bytes, stream.get());
  driver.synchroniseStream(stream.get());
  return timeline;
}

} // namespace sphere::runtime::cuda
