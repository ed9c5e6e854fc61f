#include "dialect/analysis/Graph.h"
#include "passes/Passes.h"
#include "passes/algorithms/ComposeResampling.h"
#include "passes/algorithms/DiscoPrices.h"
#include "passes/algorithms/FoldProjections.h"
#include "passes/decompose/Decompose.h"
#include "passes/decompose/LowerComplex.h"
#include "passes/sharding/Collectives.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_CHOOSEALGORITHMS
#include "passes/Passes.h.inc"

namespace {

struct Option {
  Algorithm algorithm;
  Mix mix;
  /// None on one rank.
  std::optional<Schedule> schedule;
  double price;

  void applyTo(DiscoOp op) const {
    op.setAlgorithm(algorithm);
    op.setMix(mix);
    if (schedule)
      op.setSchedule(schedule);
  }

  [[nodiscard]] bool isAllowedBy(DiscoOp op) const {
    return op.getAlgorithm().value_or(algorithm) == algorithm && op.getMix().value_or(mix) == mix &&
           (!schedule || op.getSchedule().value_or(*schedule) == schedule);
  }
};

using Options = SmallVector<Option>;

Options listSerialOptions(DiscoOp op, TargetAttr target) {
  DiscoPrices prices(op, target);
  Options options;
  for (Algorithm algorithm : {Algorithm::Direct, Algorithm::Fourier})
    for (Mix mix : {Mix::After, Mix::Before})
      options.push_back({algorithm, mix, std::nullopt, std::max(1.0, prices.get(algorithm, mix))});
  return options;
}

Option findCheapest(DiscoOp op, const Options &options) {
  return std::ranges::min(
      llvm::filter_to_vector(options, [&](const Option &option) { return option.isAllowedBy(op); }),
      {}, &Option::price);
}

void choose(DiscoOp op, const Options &options) {
  Option best = findCheapest(op, options);
  auto getReason = [](bool isGiven) { return isGiven ? "as asked" : "by cost"; };
  std::string note = llvm::formatv(
      "{0}: algorithm {1} {2}, mix {3} {4}",
      op.getThroughAttr() ? "resample and disco_conv as one" : op->getName().stripDialect(),
      stringifyAlgorithm(best.algorithm), getReason(op.getAlgorithm().has_value()),
      stringifyMix(best.mix), getReason(op.getMix().has_value()));
  if (best.schedule)
    note += llvm::formatv(", schedule {0} {1}", stringifySchedule(*best.schedule),
                          getReason(op.getSchedule().has_value()));
  note += "; relative costs:";
  for (const Option &option : options)
    note += llvm::formatv(" {0}/{1}{2} {3:F2}", stringifyAlgorithm(option.algorithm),
                          stringifyMix(option.mix),
                          option.schedule ? "/" + stringifySchedule(*option.schedule).str() : "",
                          option.price / best.price);
  best.applyTo(op);
  op->setAttr(kNoteAttr, StringAttr::get(op.getContext(), note));
}

/// Prices options on a mesh by running the sharding passes on copies.
class MeshTrials {
public:
  MeshTrials(func::FuncOp function, TargetAttr target)
      : target(target), layouts(function), module(ModuleOp::create(function.getLoc())) {
    module.get()->setAttr(kTargetAttr, target);
    module->push_back(layouts.getMesh().getOp().clone());
    func::FuncOp copy = function.clone();
    module->push_back(copy);
    // A gradient is mostly sharded as the value that it is by.
    for (GradientOp op : listOps<GradientOp>(copy)) {
      op.replaceAllUsesWith(op.getInput());
      op.erase();
    }
    SmallVector<SmallVector<Value>> operands;
    (void)decomposeGraph(copy, [&](DiscoOp op) {
      operands.emplace_back(op->getOperands());
      findCheapest(op, listSerialOptions(op, target)).applyTo(op);
    });
    propagateShardings(copy);
    for (auto [op, values] : llvm::zip(listOps<DiscoOp>(function), operands))
      operandShardings[op] = llvm::map_to_vector(values, Layouts::getSharding);
  }

  Options listOptions(DiscoOp op) {
    OwningOpRef<func::FuncOp> alone = isolate(op);
    Options &options = known[{alone.get()->getAttrDictionary(), op->getAttrDictionary()}];
    if (!options.empty())
      return options;
    for (Schedule schedule : {Schedule::Halo, Schedule::ReduceScatter}) {
      for (Option option : listSerialOptions(op, target)) {
        option.schedule = schedule;
        option.price = priceOnMesh(*alone, option);
        options.push_back(option);
      }
    }
    return options;
  }

private:
  /// The sharding that the user gave the result of `op`, or null.
  static ShardingAttr findResultSharding(DiscoOp op) {
    if (!op->hasOneUse())
      return {};
    OpOperand &use = *op->use_begin();
    if (auto reshard = dyn_cast<ReshardOp>(use.getOwner()))
      return reshard.getSharding();
    if (!isa<func::ReturnOp>(use.getOwner()))
      return {};
    return op->getParentOfType<func::FuncOp>().getResultAttrOfType<ShardingAttr>(
        use.getOperandNumber(), kShardingAttr);
  }

  OwningOpRef<func::FuncOp> isolate(DiscoOp op) {
    ImplicitLocOpBuilder builder(op.getLoc(), op.getContext());
    auto alone = func::FuncOp::create(
        builder, "trial", builder.getFunctionType(op->getOperandTypes(), op->getResultTypes()));
    builder.setInsertionPointToEnd(alone.addEntryBlock());
    Operation *copy = builder.clone(*op);
    copy->setOperands(alone.getArguments());
    func::ReturnOp::create(builder, copy->getResults());
    for (auto [i, sharding] : llvm::enumerate(operandShardings[op]))
      if (sharding)
        alone.setArgAttr(i, kShardingAttr, sharding);
    if (ShardingAttr sharding = findResultSharding(op))
      alone.setResultAttr(0, kShardingAttr, sharding);
    return alone;
  }

  double priceOnMesh(func::FuncOp alone, const Option &option) {
    OwningOpRef<func::FuncOp> trial = alone.clone();
    module->push_back(*trial);
    (void)decomposeGraph(*trial, [&](DiscoOp op) { option.applyTo(op); });
    propagateShardings(*trial);
    insertCollectives(*trial);
    optimiseCollectives(*trial);
    ProgramPrice price = priceProgram(*trial);
    return std::max(1.0, option.price * price.shareOfWork + price.communication);
  }

  TargetAttr target;
  Layouts layouts;
  OwningOpRef<ModuleOp> module;
  DenseMap<Operation *, SmallVector<ShardingAttr>> operandShardings;
  /// The layers of a model often repeat.
  DenseMap<std::pair<Attribute, Attribute>, Options> known;
};

struct ChooseAlgorithmsPass final : impl::ChooseAlgorithmsBase<ChooseAlgorithmsPass> {
  using ChooseAlgorithmsBase::ChooseAlgorithmsBase;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    llvm::for_each(listGraphs(function), foldProjections);
    if (listOps<DiscoOp>(function).empty())
      return;
    TargetAttr target = getTarget(function, defaultsToCuda);
    for (DiscoOp op : listOps<DiscoOp>(function))
      if (isComplex(op->getResult(0)))
        splitComplexLayer(op);
    for (func::FuncOp graph : listGraphs(function))
      composeResampling(graph, target);
    std::optional<MeshTrials> trials;
    if (!Layouts(function).isSerial()) {
      if (failed(verifyUnsharded(function))) {
        signalPassFailure();
        return;
      }
      trials.emplace(function, target);
    }
    for (DiscoOp op : listOps<DiscoOp>(function))
      choose(op, trials ? trials->listOptions(op) : listSerialOptions(op, target));
  }
};

} // namespace
} // namespace sphere
