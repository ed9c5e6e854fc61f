#include "driver/tuning/Search.h"

#include "dialect/analysis/Kernels.h"
#include "driver/tuning/Stopwatch.h"

#include "mlir/Support/DebugStringHelper.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir;
using sphere::runtime::BufferRef;

namespace sphere::tuning {
namespace {

constexpr int kMostTimed = 32;
constexpr int kHeatRounds = 5;
constexpr double kHeatSeconds = 0.2;
constexpr int kMostFinalRounds = 18;
/// For each thread. No gain is worth memory that the user has not planned for.
constexpr int64_t kMostExtraScratch = 16 << 20;

/// A kernel under one schedule, as a plan of one step.
struct Contender {
  KernelScheduleAttr schedule;
  std::shared_ptr<runtime::Executable> executable;
};

class Search {
public:
  Search(KernelOp kernel, const TrialMachine &machine, SearchLimits limits)
      : kernel(kernel), machine(machine), limits(limits), stopwatch(limits.seed),
        tensors(kernel, limits.keepsRounding) {}

  Outcome run(const GeneratedStep &generated) {
    Contender original = load(kernel.getScheduleAttr(), generated);
    Outcome outcome{original.schedule};
    double runSeconds = recordExpected(original);
    mostScratch = generated.step.scratchBytes + kMostExtraScratch;
    seen.insert(original.schedule);

    Contender leader = original;
    double lastStart = limits.seconds - 2 * (1 + kLeastRounds) * runSeconds;
    while (outcome.timed < kMostTimed && stopwatch.getElapsed() < lastStart) {
      std::optional<Contender> challenger = loadNext(leader.schedule);
      if (!challenger)
        break;
      ++outcome.timed;
      Race heat{{time(leader)}, {}};
      tensors.clearResults();
      heat.challenger.push_back(time(*challenger));
      if (!tensors.resultsMatch()) {
        ++outcome.refused;
        continue;
      }
      if (runSeconds < kHeatSeconds)
        extend(heat, leader, *challenger, kHeatRounds, stopwatch.getElapsed() + kHeatSeconds);
      if (heat.getGain() >= kLeastGain)
        leader = *challenger;
    }
    if (leader.schedule == original.schedule)
      return outcome;

    Race last;
    extend(last, original, leader, kLeastRounds, INFINITY);
    extend(last, original, leader, kMostFinalRounds, limits.seconds - 2 * runSeconds);
    if (last.isGainBeyondNoise()) {
      outcome.schedule = leader.schedule;
      outcome.gain = last.getGain();
    }
    return outcome;
  }

private:
  Contender load(KernelScheduleAttr schedule, const GeneratedStep &generated) {
    runtime::Plan plan{.steps = {generated.step}, .bytesSent = {0}};
    runtime::Step &step = plan.steps.front();
    step.index = 0;
    // These decide how many threads the runtime wakes.
    Work work = countWork(kernel);
    step.operations = generated.share * work.operations;
    step.trafficBytes = work.bytes;
    step.arguments.resize(tensors.getBuffers().size());
    for (const tables::Recipe &recipe : generated.tables) {
      step.arguments.push_back({BufferRef::Space::Table, std::ssize(plan.tables)});
      plan.tables.push_back({recipe, tables::getTableBytes(recipe)});
    }
    return {schedule, machine.load(std::move(plan), generated.kernel, tensors)};
  }

  /// Returns the most promising alternative that is new, if there is one.
  std::optional<Contender> loadNext(KernelScheduleAttr around) {
    KernelScheduleAttr own = kernel.getScheduleAttr();
    llvm::scope_exit restoring([&] { kernel.setScheduleAttr(own); });
    for (KernelScheduleAttr schedule : machine.listAlternatives(kernel, around)) {
      // Other lanes add up in another order, and a short result may match by chance.
      if (!seen.insert(schedule).second ||
          (limits.keepsRounding &&
           (schedule.getLanes() != own.getLanes() || own.getRoutine() == Routine::Reduce)))
        continue;
      kernel.setScheduleAttr(schedule);
      FailureOr<GeneratedStep> generated = machine.generate(kernel);
      if (succeeded(generated) && generated->step.scratchBytes <= mostScratch)
        return load(schedule, *generated);
    }
    return std::nullopt;
  }

  /// Returns the seconds of a run.
  double recordExpected(const Contender &original) {
    double seconds = 0;
    // A root or a logarithm of a negative number would leave little to compare.
    for (double least : {-1.0, 0.25}) {
      tensors.drawOperands(least);
      tensors.clearResults();
      seconds = time(original);
      if (tensors.expectResults())
        break;
    }
    return seconds;
  }

  double time(const Contender &contender) {
    return stopwatch.time(debugString(contender.schedule),
                          [&] { return machine.time(*contender.executable, tensors); });
  }

  /// Adds rounds until the race has `rounds`, or the stopwatch shows `end`.
  void extend(Race &race, const Contender &holder, const Contender &challenger, int rounds,
              double end) {
    while (std::ssize(race.holder) < rounds && stopwatch.getElapsed() < end) {
      race.holder.push_back(time(holder));
      race.challenger.push_back(time(challenger));
    }
  }

  KernelOp kernel;
  const TrialMachine &machine;
  SearchLimits limits;
  Stopwatch stopwatch;
  TrialTensors tensors;
  DenseSet<Attribute> seen;
  int64_t mostScratch = 0;
};

} // namespace

Work countWork(KernelOp kernel) {
  Work work;
  for (Operation *op : listPrimitives(kernel))
    work.operations += cast<Primitive>(op).countOperations();
  for (Value tensor : llvm::concat<Value>(kernel->getOperands(), kernel->getResults()))
    work.bytes += double(countBytes(tensor));
  return work;
}

Outcome search(KernelOp kernel, const GeneratedStep &generated, const TrialMachine &machine,
               SearchLimits limits) {
  return Search(kernel, machine, limits).run(generated);
}

} // namespace sphere::tuning
