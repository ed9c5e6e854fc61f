#include "driver/tuning/Tuner.h"

#include "dialect/analysis/Graph.h"
#include "dialect/analysis/Kernels.h"
#include "dialect/analysis/Updates.h"
#include "dialect/sharding/Mesh.h"
#include "driver/DiskCache.h"
#include "driver/tuning/Search.h"
#include "passes/Passes.h"
#include "runtime/Error.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Support/DebugStringHelper.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <map>

using namespace mlir;

namespace sphere::tuning {
namespace {

constexpr llvm::StringLiteral kGivenAttr = "schedule_is_given";
/// Raise it when the search changes so much that its old outcomes should be dropped.
constexpr int kSearchRevision = 1;

// Which kernels matter is decided without timing, so that a second compile decides alike.
/// In operations. It is some twenty microseconds of a core.
constexpr double kLeastCost = 2e6;
constexpr double kLeastShare = 0.01;

constexpr double kSecondsInAll = 120;
constexpr double kMostSecondsEach = 30;

/// Kernels with equal code.
struct Group {
  SmallVector<KernelOp> kernels;
  double costEach = 0;
};

/// The terminator has no note of its own.
void addNote(ArrayRef<KernelOp> kernels, const Twine &note) {
  for (KernelOp kernel : kernels)
    kernel.getBody().front().back().setAttr(kNoteAttr, StringAttr::get(kernel.getContext(), note));
}

std::string describeOutcome(const Outcome &outcome, KernelScheduleAttr original, bool isFromCache) {
  std::string text = isFromCache ? "tuned before: " : "tuned now: ";
  if (outcome.schedule == original)
    text += "the default stays";
  else if (original.getRoutine() != Routine::Loops)
    text += llvm::formatv("{0} is {1:F2} times as fast as the default, {2}", outcome.schedule,
                          outcome.gain, original);
  else
    text += llvm::formatv("with {0} lanes, {1:F2} times as fast as the default, tiles of {2} with "
                          "{3} lanes",
                          outcome.schedule.getLanes(), outcome.gain,
                          formatShape(original.getTileSizes()), original.getLanes());
  text += "; other schedules timed: " + std::to_string(outcome.timed);
  if (outcome.refused > 0)
    text += ", refused for their results: " + std::to_string(outcome.refused);
  return text;
}

class Tuner {
public:
  Tuner(func::FuncOp function, const CompileOptions &options, const TrialMachine &machine)
      : options(options), machine(machine), target(getTarget(function)),
        // Ranks that hold the same values must go on computing the same bits, and they do not agree
        // on their winners.
        keepsRounding(Mesh::of(function).getRankCount() > 1) {}

  void tune(const Group &group, double seconds) {
    KernelOp kernel = group.kernels.front();
    FailureOr<GeneratedStep> generated = machine.generate(kernel);
    // Writing the plan reports why.
    if (failed(generated))
      return;
    std::optional<Outcome> outcome;
    bool isFromCache = false;
    try {
      std::string key = makeKey(kernel, *generated);
      outcome = recall(key, kernel);
      isFromCache = outcome.has_value();
      if (!outcome) {
        outcome =
            search(kernel, *generated, machine, {seconds, keepsRounding, options.madeUpTimes});
        remember(key, *outcome);
      }
    } catch (const Error &error) {
      return addNote(group.kernels, Twine("not tuned: ") + error.what());
    }
    addNote(group.kernels, describeOutcome(*outcome, kernel.getScheduleAttr(), isFromCache));
    for (KernelOp equal : group.kernels)
      equal.setScheduleAttr(outcome->schedule);
  }

private:
  /// The default's code stands for the kernel, so a change to any pass gives another key.
  [[nodiscard]] std::string makeKey(KernelOp kernel, const GeneratedStep &generated) const {
    std::string key = llvm::formatv(
        "tuning {0} {1}\n{2} {3} threads {4} updates {5} same bits {6} seed {7} tables",
        kSearchRevision, machine.identify(), target, kernel.getScheduleAttr(), options.threads,
        overwritesOperand(kernel), keepsRounding, options.madeUpTimes.value_or(-1));
    for (const tables::Recipe &recipe : generated.tables)
      key += " " + std::to_string(tables::getTableBytes(recipe));
    return key + "\n" + generated.kernel.text;
  }

  void remember(const std::string &key, const Outcome &outcome) {
    cache.store(key, llvm::formatv("{0}", llvm::json::Value(llvm::json::Object{
                                              {"schedule", debugString(outcome.schedule)},
                                              {"gain", outcome.gain},
                                              {"timed", outcome.timed},
                                              {"refused", outcome.refused}})));
  }

  /// The cache has checked the entry's bytes. Its schedule is checked as a user's would be.
  [[nodiscard]] std::optional<Outcome> recall(const std::string &key, KernelOp kernel) const {
    std::optional<llvm::json::Value> entry =
        llvm::expectedToOptional(llvm::json::parse(cache.load(key).value_or("")));
    if (!entry)
      return std::nullopt;
    Outcome outcome;
    std::string schedule;
    llvm::json::Path::Root root;
    llvm::json::ObjectMapper fields(*entry, root);
    if (!fields || !fields.map("schedule", schedule) || !fields.map("gain", outcome.gain) ||
        !fields.map("timed", outcome.timed) || !fields.map("refused", outcome.refused))
      return std::nullopt;
    outcome.schedule =
        dyn_cast_if_present<KernelScheduleAttr>(parseAttribute(schedule, kernel.getContext()));
    if (!outcome.schedule || !machine.canFollow(kernel, outcome.schedule))
      return std::nullopt;
    return outcome;
  }

  const CompileOptions &options;
  const TrialMachine &machine;
  TargetAttr target;
  bool keepsRounding;
  DiskCache cache{DiskCache::getDefaultFolder()};
};

} // namespace

void markGivenSchedules(func::FuncOp function) {
  for (KernelOp kernel : listOps<KernelOp>(function))
    if (kernel.getSchedule())
      kernel->setAttr(kGivenAttr, UnitAttr::get(function.getContext()));
}

void tuneKernels(func::FuncOp function, const CompileOptions &options) {
  loadEmitter(function);
  ScopedDiagnosticHandler silence(function.getContext(), [](Diagnostic &) {});
  std::unique_ptr<TrialMachine> machine = TrialMachine::create(getTarget(function), options);
  std::vector<Group> groups;
  std::map<KernelKey, size_t> places;
  double totalCost = 0;
  for (KernelOp kernel : listOps<KernelOp>(function)) {
    if (!kernel.getSchedule() || countElements(kernel.getRootResult()) == 0 ||
        !machine->canTune(kernel))
      continue;
    Work work = countWork(kernel);
    double cost = work.operations + machine->getBytePrice() * work.bytes;
    totalCost += cost * double(countRepeats(kernel));
    if (kernel->hasAttr(kGivenAttr)) {
      addNote(kernel, "not tuned: the graph gives its schedule");
      continue;
    }
    auto [place, isNew] = places.try_emplace(getKey(kernel), groups.size());
    if (isNew)
      groups.push_back({.costEach = cost});
    groups[place->second].kernels.push_back(kernel);
  }

  Tuner tuner(function, options, *machine);
  // Made-up times are long for any kernel.
  double leastCost = options.madeUpTimes ? 0 : kLeastCost;
  for (const Group &group : groups) {
    double share = 0;
    for (KernelOp kernel : group.kernels)
      share += group.costEach * double(countRepeats(kernel)) / totalCost;
    if (share < kLeastShare || group.costEach < leastCost)
      addNote(group.kernels, "not tuned: too small to matter");
    else
      tuner.tune(group, std::min(kMostSecondsEach, share * kSecondsInAll));
  }
}

} // namespace sphere::tuning
