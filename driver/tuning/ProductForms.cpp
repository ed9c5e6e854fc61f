#include "driver/tuning/ProductForms.h"

#include "driver/CudaKernels.h"
#include "driver/CudaPlanning.h"
#include "driver/DiskCache.h"
#include "driver/Workbench.h"
#include "driver/tuning/Stopwatch.h"
#include "driver/tuning/TrialMachine.h"

#include "mlir/Support/DebugStringHelper.h"

using namespace mlir;

namespace sphere::tuning {
namespace {

constexpr double kLeastShareOfProducts = 0.01;
constexpr double kSecondsForForms = 120;
/// The forms round at other places, which in bf16 shows in the result.
constexpr double kFormTolerance = 2e-2;

// The outcome is a text with one of these for each kind of product.
constexpr char kAsChosen = '-';
constexpr char kLibrary = 'l';
constexpr char kFused = 'f';

using Kind = SmallVector<Operation *>;

/// Returns the products that matter, with equal ones together.
SmallVector<Kind> listKinds(func::FuncOp function) {
  llvm::MapVector<std::pair<Attribute, Type>, Kind> kinds;
  double total = 0;
  auto countWork = [](Operation *op) {
    return double(countRepeats(op)) * cast<Primitive>(op).countOperations();
  };
  for (func::FuncOp graph : listGraphs(function))
    for (Primitive op : graph.getOps<Primitive>()) {
      total += countWork(op);
      if (op.getTraits().isProduct)
        kinds[{op->getPropertiesAsAttribute(),
               FunctionType::get(op.getContext(), op->getOperandTypes(), op->getResultTypes())}]
            .push_back(op);
    }
  return llvm::filter_to_vector(llvm::make_second_range(kinds), [&](const Kind &kind) {
    return llvm::sum_of(llvm::map_range(kind, countWork)) >= kLeastShareOfProducts * total;
  });
}

class FormSearch {
public:
  FormSearch(ModuleOp module, const CompileOptions &options)
      : module(module), options(options), kinds(listKinds(getFunction(module))),
        machine(TrialMachine::create(getTarget(module), options)), stopwatch(options.madeUpTimes) {}

  void run() {
    if (kinds.empty() || options.products.form != ProductForm::Best)
      return;
    DiskCache cache(DiskCache::getDefaultFolder());
    std::string key = "product forms " SPHERE_VERSION " " + machine->identify() +
                      std::to_string(options.madeUpTimes.value_or(-1)) + " " +
                      std::to_string(options.memoryBudget.value_or(-1)) + "\n" +
                      debugString(module);
    std::string forms = cache.load(key).value_or("");
    if (forms.size() != kinds.size())
      cache.store(key, forms = search());
    mark(forms);
  }

  void mark(const std::string &forms) {
    for (auto [kind, form] : llvm::zip(kinds, forms)) {
      for (Operation *op : kind) {
        op->removeAttr(kUsesCublasAttr);
        if (form != kAsChosen)
          op->setAttr(kUsesCublasAttr, BoolAttr::get(op->getContext(), form == kLibrary));
      }
    }
  }

private:
  struct Contender {
    std::string forms;
    GeneratedPlan generated;
    std::unique_ptr<runtime::Executable> executable;
  };

  std::optional<Contender> plan(const std::string &forms) {
    mark(forms);
    OwningOpRef<ModuleOp> copy = tryKernelPipeline(module, options);
    mark(std::string(forms.size(), kAsChosen));
    ScopedDiagnosticHandler silence(module.getContext(), [](Diagnostic &) {});
    if (!copy)
      return std::nullopt;
    FailureOr<GeneratedPlan> generated = emitPlan(getFunction(*copy));
    if (failed(generated))
      return std::nullopt;
    return Contender{forms, std::move(*generated), nullptr};
  }

  double time(Contender &contender, const TrialTensors &tensors) {
    if (runtime::LoadReport unused; !contender.executable)
      contender.executable = runtime::Executable::load(
          contender.generated.plan, makeCudaCode(takeCudaSources(contender.generated), options),
          {.device = options.device}, unused);
    return stopwatch.time(contender.forms,
                          [&] { return machine->time(*contender.executable, tensors); });
  }

  bool beats(Contender &challenger, Contender &holder, TrialTensors &tensors) {
    if (llvm::equal(challenger.generated.plan.steps, holder.generated.plan.steps,
                    [](const auto &a, const auto &b) { return a.summary == b.summary; }))
      return false;
    // A first run is slow, and so only shows the results.
    time(holder, tensors);
    tensors.expectResults();
    time(challenger, tensors);
    if (!tensors.resultsMatch())
      return false;
    Race race;
    for (int round = 0; round < kLeastRounds; ++round) {
      race.holder.push_back(time(holder, tensors));
      race.challenger.push_back(time(challenger, tensors));
    }
    return race.isGainBeyondNoise();
  }

  std::string search() {
    std::string unchanged(kinds.size(), kAsChosen);
    std::optional<Contender> leader = plan(unchanged);
    // The compile itself reports why.
    if (!leader)
      return unchanged;
    TrialTensors tensors(leader->generated.plan.signature, kFormTolerance);
    tensors.drawOperands(-1);
    for (size_t i = 0; i < kinds.size() && stopwatch.getElapsed() < kSecondsForForms; ++i) {
      for (char form : {kLibrary, kFused}) {
        std::string forms = leader->forms;
        forms[i] = form;
        if (std::optional<Contender> challenger = plan(forms);
            challenger && beats(*challenger, *leader, tensors)) {
          leader = std::move(challenger);
          break;
        }
      }
    }
    return leader->forms;
  }

  ModuleOp module;
  const CompileOptions &options;
  SmallVector<Kind> kinds;
  std::unique_ptr<TrialMachine> machine;
  Stopwatch stopwatch;
};

} // namespace

std::string tuneProductForms(ModuleOp module, const CompileOptions &options) {
  try {
    FormSearch(module, options).run();
    return "";
  } catch (const Error &error) {
    return std::string("warning: the products are not tuned: ") + error.what() + "\n";
  }
}

} // namespace sphere::tuning
