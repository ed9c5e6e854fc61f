#include "codegen/plan/EmitPlan.h"

#include "codegen/plan/EmitExchange.h"
#include "dialect/analysis/Graph.h"
#include "dialect/analysis/Tiling.h"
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
    return {TableOp::getContent(table.getRecipe()), precision};
  auto elements = cast<DenseElementsAttr>(cast<arith::ConstantOp>(op).getValue());
  std::string bytes;
  if (elements.getElementType().isInteger())
    llvm::append_range(bytes, elements.getValues<bool>());
  else // Equal elements are stored once.
    for (int64_t i = elements.isSplat() ? elements.size() : 1; i > 0; --i)
      llvm::append_range(bytes, elements.getRawData());
  return {tables::BlobRecipe{std::move(bytes)}, precision};
}

/// All of an operand, unless gathers pick out less.
int64_t countBytesRead(BlockArgument operand) {
  int64_t bytes = 0;
  for (Operation *user : operand.getUsers())
    bytes += countBytes(isa<GatherOp>(user) ? user->getResult(0) : Value(operand));
  return std::min(bytes, countBytes(operand));
}

void describeStep(KernelOp kernel, const std::string &tiling, runtime::Step &step) {
  SmallVector<std::string> stages;
  std::vector<std::string> ofBackEnd = std::exchange(step.notes, {});

  for (Operation *op : listPrimitives(kernel)) {
    stages.push_back(cast<Primitive>(op).summarise());
    step.operations += cast<Primitive>(op).countOperations();
    if (auto note = op->getAttrOfType<StringAttr>(kNoteAttr))
      step.notes.push_back(note.str());
    if (auto named = dyn_cast<NameLoc>(op->getLoc());
        named && !llvm::is_contained(step.notes, named.getName().getValue()))
      step.notes.push_back(named.getName().str());
  }
  step.summary = llvm::join(stages, ", ") + " -> " + formatShape(getShape(kernel)) + tiling;
  llvm::append_range(step.notes, ofBackEnd);
}

class PlanEmitter {
public:
  PlanEmitter(func::FuncOp function, KernelGenerator generate)
      : function(function), generate(generate), layouts(function) {}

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
    for (Operation &op : body)
      if (auto offsets = op.getAttrOfType<DenseI64ArrayAttr>(kArenaOffsetsAttr))
        for (auto [result, offset] : llvm::zip(op.getResults(), offsets.asArrayRef()))
          buffers.try_emplace(result, BufferRef{BufferRef::Space::Arena, offset});

    for (Operation &op : body.without_terminator()) {
      if (isa<TableOp, arith::ConstantOp>(op))
        buffers[op.getResult(0)] = addTable(getRecipe(&op));
      if (auto start = dyn_cast<StartOp>(op))
        addStart(start);
      if (auto wait = dyn_cast<WaitOp>(op))
        addWait(wait);
      auto kernel = dyn_cast<KernelOp>(op);
      if (!kernel || countElements(kernel) == 0)
        continue;
      FailureOr<GeneratedStep> step = generate(kernel);
      if (failed(step))
        return failure();
      addStep(kernel, std::move(*step));
    }
    return std::move(generated);
  }

private:
  BufferRef addTable(const tables::Recipe &recipe) {
    std::vector<runtime::Table> &list = generated.plan.tables;
    auto [entry, isNew] = tableIndices.try_emplace(recipe, list.size());
    if (isNew)
      list.push_back({recipe, tables::getTableBytes(recipe)});
    return {BufferRef::Space::Table, entry->second};
  }

  int64_t addKernel(GeneratedKernel kernel) {
    auto [entry, isNew] = kernelIndices.try_emplace(kernel.text, generated.kernels.size());
    if (isNew)
      generated.kernels.push_back(std::move(kernel));
    return entry->second;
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
    generated.plan.steps.push_back(std::move(step));
  }

  /// Exchanges in flight together lie side by side in the staging area.
  void addStart(StartOp start) {
    runtime::Plan &plan = generated.plan;
    if (inFlight.empty())
      stagingEnd = 0;
    inFlight[start] = std::ssize(plan.exchanges);
    plan.exchanges.push_back(emitExchange(start, layouts, plan.rank, locate(start.getInputs()),
                                          locate(start->user_begin()->getResults()), stagingEnd,
                                          plan.bytesSent));
    plan.stagingBytes = std::max(plan.stagingBytes, stagingEnd);
    append({.kind = runtime::Step::Kind::Start, .index = inFlight[start]}, start.getInputs(),
           start.getToken());
  }

  void addWait(WaitOp wait) {
    append({.kind = runtime::Step::Kind::Wait, .index = inFlight[wait.getStart()]}, wait.getToken(),
           wait.getTensors());
    inFlight.erase(wait.getStart());
  }

  void addStep(KernelOp kernel, GeneratedStep emitted) {
    runtime::Plan &plan = generated.plan;
    runtime::Step step = std::move(emitted.step);
    if (!emitted.kernel.text.empty())
      step.index = addKernel(std::move(emitted.kernel));
    Value written = getWritten(kernel)->getResult(0);
    step.arguments = locate(kernel.getInputs());
    step.arguments.push_back(buffers.at(written));
    step.trafficBytes = double(countBytes(kernel));
    for (BlockArgument operand : kernel.getBody().getArguments())
      step.trafficBytes += double(countBytesRead(operand));
    std::set<int64_t> counted;
    for (const tables::Recipe &recipe : emitted.tables) {
      step.arguments.push_back(addTable(recipe));
      if (int64_t table = step.arguments.back().position; counted.insert(table).second)
        step.trafficBytes += double(plan.tables[table].bytes);
    }
    describeStep(kernel, emitted.tiling, step);
    step.operations *= emitted.share;
    append(std::move(step), kernel.getInputs(), written);
  }

  func::FuncOp function;
  KernelGenerator generate;
  Layouts layouts;
  GeneratedPlan generated;
  DenseMap<Value, BufferRef> buffers;
  DenseMap<Value, Shape> writers;
  DenseMap<Operation *, int64_t> inFlight;
  int64_t stagingEnd = 0;
  std::map<tables::Recipe, int64_t> tableIndices;
  llvm::StringMap<int64_t> kernelIndices;
};

} // namespace

FailureOr<GeneratedPlan> emitPlan(func::FuncOp function, KernelGenerator generate) {
  return PlanEmitter(function, generate).run();
}

} // namespace sphere
