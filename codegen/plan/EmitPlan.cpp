#include "codegen/plan/EmitPlan.h"

#include "codegen/cpu/Generate.h"
#include "codegen/cuda/Generate.h"
#include "codegen/cuda/Predictions.h"
#include "codegen/plan/EmitExchange.h"
#include "codegen/plan/EmitLoop.h"
#include "codegen/plan/Origins.h"
#include "dialect/analysis/Graph.h"
#include "passes/Passes.h"

#include "llvm/ADT/StringExtras.h"

#include <map>
#include <set>

using namespace mlir;
using sphere::runtime::BufferRef;

namespace sphere {
namespace {

tables::Recipe getRecipe(Operation *op) {
  ElementType element = toElementType(getElementType(op->getResult(0)));
  if (auto table = dyn_cast<TableOp>(op))
    return {TableOp::getContent(table.getRecipe()), element};
  auto elements = cast<DenseElementsAttr>(cast<arith::ConstantOp>(op).getValue());
  std::string bytes;
  if (elements.getElementType().isInteger())
    llvm::append_range(bytes, elements.getValues<bool>());
  else // Equal elements are stored once.
    for (int64_t i = elements.isSplat() ? elements.size() : 1; i > 0; --i)
      llvm::append_range(bytes, elements.getRawData());
  return {tables::BlobRecipe{std::move(bytes)}, element};
}

/// All of an operand, unless gathers pick out less.
int64_t countBytesRead(BlockArgument operand) {
  int64_t bytes = 0;
  for (Operation *user : operand.getUsers())
    bytes +=
        countBytes(getTraits(user).access == Access::Copy ? user->getResult(0) : Value(operand));
  return std::min(bytes, countBytes(operand));
}

/// Generates the step of each distinct kernel once, with all that does not depend on its place.
class KernelSet {
public:
  explicit KernelSet(func::FuncOp function) : target(getTarget(function)) {}

  /// Null after an error.
  const GeneratedStep *get(KernelOp kernel) {
    auto [entry, isNew] = steps.try_emplace(getKey(kernel));
    if (!isNew)
      return &entry->second;
    FailureOr<GeneratedStep> generated =
        (target.isCuda() ? cuda::generate : cpu::generate)(kernel, target);
    if (failed(generated))
      return nullptr;
    runtime::Step &step = generated->step;
    // Kernels that differ only in their tables still share their code.
    if (!generated->kernel.text.empty()) {
      auto [known, isNewText] = indices.try_emplace(generated->kernel.text, kernels.size());
      if (isNewText)
        kernels.push_back(std::move(generated->kernel));
      step.index = known->second;
    }
    SmallVector<std::string> stages;
    step.operations = generated->repeatedOperations;
    for (Operation *op : listPrimitives(kernel)) {
      stages.push_back(cast<Primitive>(op).summarise());
      step.operations += generated->share * cast<Primitive>(op).countOperations();
    }
    auto shapes = llvm::map_to_vector(kernel.getResults(),
                                      [](Value result) { return formatShape(getShape(result)); });
    step.summary =
        llvm::join(stages, ", ") + " -> " + llvm::join(shapes, " and ") + generated->tiling;
    step.trafficBytes =
        double(llvm::sum_of(llvm::map_range(kernel.getResults(), countBytes))) +
        generated->shareRead *
            double(llvm::sum_of(llvm::map_range(kernel.getBody().getArguments(), countBytesRead)));
    return &(entry->second = std::move(*generated));
  }

  std::vector<GeneratedKernel> kernels;

private:
  TargetAttr target;
  std::map<KernelKey, GeneratedStep> steps;
  llvm::StringMap<int64_t> indices;
};

class PlanEmitter {
public:
  explicit PlanEmitter(func::FuncOp function)
      : function(function), kernels(function), layouts(function) {}

  FailureOr<GeneratedPlan> run() && {
    runtime::Plan &plan = generated.plan;
    plan.signature = getSignature(function);
    plan.arenaBytes = function->getAttrOfType<IntegerAttr>(kArenaBytesAttr).getInt();
    if (auto rank = function->getAttrOfType<IntegerAttr>(kRankAttr))
      plan.rank = rank.getInt();
    plan.mesh = layouts.getMesh().describe();
    plan.bytesSent.resize(layouts.getMesh().getRankCount());
    Block &body = function.getBody().front();
    for (BlockArgument argument : body.getArguments())
      buffers[argument] = {BufferRef::Space::Input, argument.getArgNumber()};
    for (OpOperand &result : body.back().getOpOperands())
      buffers[getStorage(result.get())] = {BufferRef::Space::Output, result.getOperandNumber()};
    if (failed(addSteps(body, 0)))
      return failure();
    if (TargetAttr target = getTarget(function); target.isCuda())
      cuda::predictTimes(plan, Roofline(target));
    generated.kernels = std::move(kernels.kernels);
    return std::move(generated);
  }

private:
  /// The arguments and the results of `body` have their buffers. Its arena starts at `arenaStart`.
  LogicalResult addSteps(Block &body, int64_t arenaStart) {
    for (Operation &op : body)
      if (auto offsets = op.getAttrOfType<DenseI64ArrayAttr>(kArenaOffsetsAttr))
        for (auto [result, offset] : llvm::zip(op.getResults(), offsets.asArrayRef()))
          buffers.try_emplace(result, BufferRef{BufferRef::Space::Arena, arenaStart + offset});

    for (Operation &op : body.without_terminator()) {
      repeats = countRepeats(&op);
      if (isa<TableOp, arith::ConstantOp>(op))
        buffers[op.getResult(0)] = addTable(getRecipe(&op));
      if (auto start = dyn_cast<StartOp>(op))
        addStart(start);
      if (auto wait = dyn_cast<WaitOp>(op))
        addWait(wait);
      if (auto loop = dyn_cast<LoopOp>(op); loop && failed(addLoop(loop, arenaStart)))
        return failure();
      auto kernel = dyn_cast<KernelOp>(op);
      if (!kernel || countElements(kernel.getRootResult()) == 0)
        continue;
      const GeneratedStep *step = kernels.get(kernel);
      if (!step)
        return failure();
      addStep(kernel, *step);
    }
    return success();
  }

  LogicalResult addLoop(LoopOp loop, int64_t arenaStart) {
    runtime::Plan &plan = generated.plan;
    EmittedLoop emitted =
        emitLoop(loop, locate(loop.getOperands()), locate(loop.getResults()), arenaStart, plan);
    Block &body = loop.getGraph().front();
    for (auto [argument, buffer] : llvm::zip(body.getArguments(), emitted.arguments))
      buffers[argument] = buffer;
    for (auto [yielded, buffer] : llvm::zip(loop.getYielded(), emitted.results))
      buffers[getStorage(yielded)] = buffer;
    int64_t index = emitted.step.index;
    append(std::move(emitted.step), loop.getOperands(), loop.getResults());
    if (failed(addSteps(body, emitted.bodyArenaStart)))
      return failure();
    plan.loops[index].lastStep = plan.steps.size() - 1;
    return success();
  }

  BufferRef addTable(const tables::Recipe &recipe) {
    std::vector<runtime::Table> &list = generated.plan.tables;
    auto [entry, isNew] = tableIndices.try_emplace(recipe, list.size());
    if (isNew)
      list.push_back({recipe, tables::getTableBytes(recipe)});
    return {BufferRef::Space::Table, entry->second};
  }

  std::vector<BufferRef> locate(ValueRange tensors) {
    std::vector<BufferRef> found;
    for (Value tensor : tensors)
      found.push_back(buffers.at(getStorage(tensor)));
    return found;
  }

  void append(runtime::Step step, ValueRange reads, ValueRange writes) {
    for (Value tensor : reads)
      llvm::append_range(step.dependencies, writers.lookup(getStorage(tensor)));
    for (Value tensor : writes)
      writers[tensor].push_back(std::ssize(generated.plan.steps));
    step.repeats = repeats;
    generated.plan.steps.push_back(std::move(step));
  }

  /// Exchanges in flight together lie side by side in the staging area.
  void addStart(StartOp start) {
    runtime::Plan &plan = generated.plan;
    if (inFlight.empty())
      stagingEnd = 0;
    inFlight[start] = std::ssize(plan.exchanges);
    std::vector<int64_t> sent(plan.bytesSent.size());
    plan.exchanges.push_back(emitExchange(start, layouts, plan.rank, locate(start.getInputs()),
                                          locate(start->user_begin()->getResults()), stagingEnd,
                                          sent));
    for (auto [total, once] : llvm::zip(plan.bytesSent, sent))
      total = int64_t(std::min<uint64_t>(
          llvm::SaturatingMultiplyAdd<uint64_t>(once, repeats, total), INT64_MAX));
    plan.stagingBytes = std::max(plan.stagingBytes, stagingEnd);
    append({.kind = runtime::Step::Kind::Start, .index = inFlight[start]}, start.getInputs(),
           start.getToken());
  }

  void addWait(WaitOp wait) {
    append({.kind = runtime::Step::Kind::Wait, .index = inFlight[wait.getStart()]}, wait.getToken(),
           wait.getTensors());
    inFlight.erase(wait.getStart());
  }

  void addStep(KernelOp kernel, const GeneratedStep &emitted) {
    runtime::Plan &plan = generated.plan;
    runtime::Step step = emitted.step;
    ValueRange written = getWritten(kernel)->getResults();
    step.arguments = locate(kernel.getInputs());
    llvm::append_range(step.arguments, locate(written));
    std::set<int64_t> counted;
    for (const tables::Recipe &recipe : emitted.tables) {
      step.arguments.push_back(addTable(recipe));
      if (int64_t table = step.arguments.back().position; counted.insert(table).second)
        step.trafficBytes += double(plan.tables[table].bytes);
    }
    step.notes = describeOrigins(kernel);
    llvm::append_range(step.notes, emitted.step.notes);
    append(std::move(step), kernel.getInputs(), written);
  }

  func::FuncOp function;
  KernelSet kernels;
  Layouts layouts;
  GeneratedPlan generated;
  DenseMap<Value, BufferRef> buffers;
  DenseMap<Value, Shape> writers;
  DenseMap<Operation *, int64_t> inFlight;
  int64_t stagingEnd = 0;
  /// Of the op whose steps are being added.
  int64_t repeats = 1;
  std::map<tables::Recipe, int64_t> tableIndices;
};

} // namespace

void loadEmitter(func::FuncOp function) {
  DialectRegistry registry;
  (getTarget(function).isCuda() ? cuda::registerEmitter : cpu::registerEmitter)(registry);
  function.getContext()->appendDialectRegistry(registry);
  for (StringRef name : registry.getDialectNames())
    function.getContext()->getOrLoadDialect(name);
}

FailureOr<GeneratedPlan> emitPlan(func::FuncOp function) {
  loadEmitter(function);
  return PlanEmitter(function).run();
}

FailureOr<std::vector<GeneratedKernel>> emitKernels(func::FuncOp function) {
  KernelSet set(function);
  for (func::FuncOp graph : listGraphs(function))
    for (Operation &op : graph.getOps()) {
      if (isa<Primitive, ModelOp>(op) ? !isAlias(&op)
                                      : isElementwise(&op) && op.getNumOperands() > 0)
        return op.emitOpError("is in no kernel; run --sphere-pipeline first");
      if (auto kernel = dyn_cast<KernelOp>(op);
          kernel && countElements(kernel.getRootResult()) > 0 && !set.get(kernel))
        return failure();
    }
  return std::move(set.kernels);
}

} // namespace sphere
