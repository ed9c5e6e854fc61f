#include "driver/Program.h"

#include "dialect/analysis/Axes.h"
#include "dialect/analysis/Graph.h"
#include "dialect/interpreter/Interpreter.h"
#include "dialect/sharding/Mesh.h"
#include "driver/CompiledProgram.h"
#include "driver/Feeds.h"
#include "driver/FirstLongitudes.h"
#include "passes/Passes.h"
#include "runtime/AvailableMemory.h"
#include "runtime/Error.h"

using namespace mlir;

namespace sphere {
namespace {

/// Unlike the other executables it has no kernels, and keeps the graph.
class Interpretation final : public runtime::Executable {
public:
  Interpretation(ParsedGraph graph, const runtime::Signature &signature)
      : Executable({signature}, {}), graph(std::move(graph)) {}

  runtime::Timeline run(Buffers inputs, Buffers outputs,
                        std::optional<runtime::LentWorkspace>) override {
    std::vector<interpreter::Tensor> arguments;
    for (auto [info, data] : llvm::zip(plan.signature.inputs, inputs)) {
      std::vector<double> &values = arguments.emplace_back(info.shape).values;
      info.visit(data, [&](auto elements) { llvm::copy(elements, values.begin()); });
    }
    std::scoped_lock lock(mutex);
    std::vector<interpreter::Tensor> results =
        interpreter::interpret(function.getBody(), std::move(arguments));
    for (auto [info, data, result] : llvm::zip(plan.signature.outputs, outputs, results))
      info.visit(data, [&](auto elements) { llvm::copy(result.values, elements.begin()); });
    return {};
  }

private:
  ParsedGraph graph;
  func::FuncOp function = getFunction(*graph.module);
  /// The context is not safe across threads.
  std::mutex mutex;
};

class InterpretedProgram final : public Program {
public:
  explicit InterpretedProgram(ParsedGraph parsed) : graph(std::move(parsed)) {
    func::FuncOp function = getFunction(*graph.module);
    signature = sphere::getSignature(function);
    graph.workbench->check(interpreter::verifyInterpretable(function));
    for (Value argument : function.getArguments())
      peakBytes += countStoredBytes(argument) + countBytes(argument);
    for (func::FuncOp graph : listGraphs(function)) {
      for (Value argument : graph != function ? graph.getArguments() : Block::BlockArgListType())
        peakBytes += countStoredBytes(argument);
      for (Operation &op : graph.front())
        for (Value result : op.getResults())
          peakBytes += countStoredBytes(result);
    }
  }

  const runtime::Plan *getPlan() const override { return nullptr; }
  const runtime::Signature &getSignature() const override { return signature; }
  int64_t getPeakBytes() const override { return peakBytes; }
  std::string explain() const override { return "target: interpreter, each op in f64\n"; }
  Files printKernels() const override { return {}; }

  runtime::LoadReport load() override {
    runtime::checkMemoryFits(peakBytes, "interpreting the graph");
    executable = std::make_unique<Interpretation>(std::move(graph), signature);
    return {};
  }

private:
  static int64_t countStoredBytes(Value tensor) {
    return ShapedType::getNumElements(getStoredShape(tensor)) * int64_t(sizeof(double));
  }

  ParsedGraph graph;
  runtime::Signature signature;
  int64_t peakBytes = 0;
};

/// The passes would find more, but may take long over a graph that is far too large.
void checkTensorsFit(func::FuncOp function, const CompileOptions &options) {
  bool holdsAll = !options.communicator || options.communicator->getSize() == 1;
  if (options.onlyPlans || options.target == "cuda" || !holdsAll)
    return;
  runtime::Signature signature = getSignature(function);
  int64_t bytes = 0;
  for (const runtime::TensorInfo &tensor :
       llvm::concat<runtime::TensorInfo>(signature.inputs, signature.outputs))
    bytes += tensor.updates ? 0 : tensor.getBytes();
  runtime::checkMemoryFits(bytes, "holding the graph's inputs and outputs", /*held=*/bytes);
}

void derive(const ParsedGraph &graph, const CompileOptions &options) {
  constexpr size_t kMostDerivations = 4;
  if (options.derivations.size() > kMostDerivations)
    throw Error("derive lists more than " + std::to_string(kMostDerivations) +
                " derivations, which is the most that can be applied in turn");
  if (options.derivations.empty() && (!options.variables.empty() || options.keepsPartialGradients))
    throw Error("the options wrt and gradients need the option derive");
  // Later derivations are by the same arguments, and not by the tangents that earlier ones add.
  SmallVector<std::string> variables(ArrayRef(options.variables));
  if (variables.empty())
    for (const runtime::TensorInfo &input : getSignature(getFunction(*graph.module)).inputs)
      variables.push_back(input.name);
  PassManager manager(graph.workbench->getContext());
  for (const std::string &kind : options.derivations)
    manager.addNestedPass<func::FuncOp>(
        createDerive({kind, variables, options.keepsPartialGradients}));
  graph.workbench->check(manager.run(*graph.module));
}

} // namespace

std::unique_ptr<Program> planProgram(std::string_view source, const std::string &sourceName,
                                     const CompileOptions &options) {
  ParsedGraph graph{std::make_unique<Workbench>(), nullptr};
  graph.module = graph.workbench->parseGraph(source, sourceName, options.function, options.mesh,
                                             options.shapes);
  if (func::FuncOp function = getFunction(*graph.module);
      function->hasAttr(kRankAttr) &&
      (options.rewrite || !options.derivations.empty() || options.target == "interpreter"))
    graph.workbench->fail(
        function.getLoc(),
        "the graph is already compiled for one rank, so it cannot be differentiated, trained, "
        "saved or interpreted; use the original graph of model ops");
  checkTensorsFit(getFunction(*graph.module), options);
  graph.workbench->check(adoptFirstLongitudes(getFunction(*graph.module), options.fileInputs));
  if (options.rewrite && !options.rewrite(*graph.module))
    graph.workbench->check(failure());
  std::string warnings = graph.workbench->collectWarnings(getFunction(*graph.module));
  if (options.tunes && options.target == "interpreter")
    warnings += "warning: the option tune has no effect on the interpreter, which has no kernels\n";
  derive(graph, options);
  alignFeeds(getFunction(*graph.module), options.feeds);
  AxisTrace axes = AxisAnalysis(getFunction(*graph.module)).summarise();
  if (options.target == "interpreter" && options.communicator &&
      options.communicator->getSize() > 1)
    throw Error("the interpreter runs the whole graph in one process, not on several ranks");
  std::unique_ptr<Program> program;
  if (options.target == "interpreter")
    program = std::make_unique<InterpretedProgram>(std::move(graph));
  else
    program = (options.target == "cuda" ? planForCuda : planForCpu)(std::move(graph), options);
  program->setAxes(std::move(axes));
  program->addWarnings(warnings);
  return program;
}

int64_t countRanks(std::string_view source, const std::string &sourceName,
                   const CompileOptions &options) {
  Workbench workbench;
  OwningOpRef<ModuleOp> module =
      workbench.parseGraph(source, sourceName, options.function, options.mesh, options.shapes);
  return Mesh::of(getFunction(*module)).getRankCount();
}

} // namespace sphere
