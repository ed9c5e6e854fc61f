#include "driver/Program.h"

#include "dialect/analysis/Graph.h"
#include "dialect/interpreter/Interpreter.h"
#include "driver/CompiledProgram.h"
#include "driver/OptionValues.h"
#include "passes/Passes.h"
#include "runtime/AvailableMemory.h"
#include "runtime/Error.h"
#include "runtime/Spelling.h"
#include "runtime/cpu/ThreadPool.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace sphere {
namespace {

class InterpretedProgram final : public Program {
public:
  explicit InterpretedProgram(ParsedGraph parsed)
      : graph(std::move(parsed)), function(getFunction(*graph.module)),
        signature(sphere::getSignature(function)) {
    graph.workbench->check(interpreter::verifyInterpretable(function));
    for (Value argument : function.getArguments())
      peakBytes += countStoredBytes(argument) + countBytes(argument);
    for (Operation &op : function.getBody().front().without_terminator())
      peakBytes += countStoredBytes(op.getResult(0));
  }

  const runtime::Plan *getPlan() const override { return nullptr; }
  const runtime::Signature &getSignature() const override { return signature; }
  int64_t getPeakBytes() const override { return peakBytes; }
  std::string explain() const override { return "target: interpreter, each op in f64\n"; }
  Files printKernels() const override { return {}; }

  LoadReport load() override {
    runtime::checkMemoryFits(peakBytes, "interpreting the graph");
    return {};
  }

  runtime::Timeline run(std::span<void *const> inputs, std::span<void *const> outputs) override {
    std::vector<interpreter::Tensor> arguments;
    for (auto [info, data] : llvm::zip(signature.inputs, inputs)) {
      std::vector<double> &values = arguments.emplace_back(info.shape).values;
      info.visit(data, [&](auto elements) { llvm::copy(elements, values.begin()); });
    }
    std::scoped_lock lock(mutex);
    std::vector<interpreter::Tensor> results =
        interpreter::interpret(function, std::move(arguments));
    for (auto [info, data, result] : llvm::zip(signature.outputs, outputs, results))
      info.visit(data, [&](auto elements) { llvm::copy(result.values, elements.begin()); });
    return {};
  }

  int64_t getWorkspaceBytes() const override { return 0; }
  void runIn(std::span<void *const> inputs, std::span<void *const> outputs,
             runtime::LentWorkspace) override {
    run(inputs, outputs);
  }

private:
  static int64_t countStoredBytes(Value tensor) {
    return ShapedType::getNumElements(getStoredShape(tensor)) * int64_t(sizeof(double));
  }

  ParsedGraph graph;
  func::FuncOp function;
  runtime::Signature signature;
  int64_t peakBytes = 0;
  /// The context is not safe across threads.
  std::mutex mutex;
};

std::vector<std::string> parseList(StringRef value) {
  std::vector<std::string> words;
  for (StringRef word : llvm::split(value, ','))
    words.push_back(word.trim().str());
  return words;
}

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
    throw Error("derive lists more than " + std::to_string(kMostDerivations) + " derivations");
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

int CompileOptions::getThreads() const {
  if (threads != 0)
    return threads;
  int usable = runtime::countUsableCores();
  return communicator ? std::clamp(communicator->getShareOfCores(), 1, usable) : usable;
}

void CompileOptions::set(const std::string &key, const std::string &value) {
  if (key == "target") {
    parseChoice(key, value, {"cpu", "cuda", "interpreter"});
    target = value;
  } else if (key == "precision") {
    precision = runtime::ProductPrecision(parseChoice(key, value, {"full", "tf32", "bf16"}));
  } else if (key == "transport") {
    transport = runtime::cuda::TransportKind(parseChoice(key, value, {"best", "nccl", "host"}));
  } else if (key == "device") {
    device = int(parseInteger(key, value, 0, 1023));
  } else if (key == "arch") {
    StringRef number = value;
    if (!number.consume_front("sm_") || number.getAsInteger(10, architecture.emplace()))
      throw Error("arch must be like sm_90, but is '" + value + "'");
  } else if (key == "wide_indices") {
    widensIndices = parseInteger(key, value, 0, 1) == 1;
  } else if (key == "threads") {
    threads = int(parseInteger(key, value, 1, runtime::kMaxThreads));
  } else if (key == "function") {
    function = value;
  } else if (key == "mesh") {
    mesh = value;
  } else if (key == "derive") {
    derivations = parseList(value);
  } else if (key == "wrt") {
    variables = parseList(value);
  } else if (key == "gradients") {
    keepsPartialGradients = parseChoice(key, value, {"summed", "partial"}) == 1;
  } else if (key == "memory_budget") {
    memoryBudget = parseBytes(key, value);
  } else if (key == "workspace") {
    reservesWorkspace = parseChoice(key, value, {"own", "lent"}) == 0;
  } else if (key == "rank") {
    plannedRank = parseInteger(key, value, 0, INT32_MAX);
  } else if (key == "vector_bytes") {
    cpu.vectorBytes = int64_t(llvm::bit_floor(uint64_t(parseInteger(key, value, 16, 64))));
  } else if (key == "vector_registers") {
    cpu.vectorRegisters = parseInteger(key, value, 16, 32);
  } else {
    SmallVector<StringRef> keys = {"target",    "threads",   "function",  "mesh",
                                   "derive",    "wrt",       "gradients", "memory_budget",
                                   "workspace", "precision", "device",    "transport"};
    throw Error("unknown option '" + key + "'; expected " +
                llvm::join(ArrayRef(keys).drop_back(), ", ") + " or " + keys.back().str() +
                suggest(key, keys));
  }
}

void Program::launch(std::span<void *const>, std::span<void *const>, std::optional<int>, void *,
                     std::optional<runtime::LentWorkspace>) {
  throw Error("only a graph compiled with the target cuda runs on a stream and on device tensors");
}

runtime::Timeline Program::runTimed(std::span<void *const>, std::span<void *const>, void *stream) {
  Program::synchronise(stream);
  return {};
}

void Program::synchronise(void *stream) {
  Program::launch({}, {}, std::nullopt, stream, std::nullopt);
}

std::unique_ptr<Program> Program::plan(std::string_view source, const std::string &sourceName,
                                       const CompileOptions &options) {
  ParsedGraph graph{std::make_unique<Workbench>(), nullptr};
  graph.module = graph.workbench->parseGraph(source, sourceName, options.function, options.mesh);
  checkTensorsFit(getFunction(*graph.module), options);
  if (options.rewrite && !options.rewrite(*graph.module))
    graph.workbench->check(failure());
  std::string warnings = graph.workbench->collectWarnings(getFunction(*graph.module));
  derive(graph, options);
  FieldGrids grids = FieldGrids::trace(getFunction(*graph.module));
  if (options.target == "interpreter" && options.communicator &&
      options.communicator->getSize() > 1)
    throw Error("the interpreter runs the whole graph in one process, not on several ranks");
  std::unique_ptr<Program> program;
  if (options.target == "interpreter")
    program = std::make_unique<InterpretedProgram>(std::move(graph));
  else
    program = (options.target == "cuda" ? planForCuda : planForCpu)(std::move(graph), options);
  program->grids = std::move(grids);
  program->warnings = std::move(warnings);
  return program;
}

std::unique_ptr<Program>
Program::planTogether(runtime::Communicator &communicator,
                      const std::function<std::unique_ptr<Program>()> &planOwn) {
  std::unique_ptr<Program> program;
  communicator.agree([&] { program = planOwn(); });
  std::string first = communicator.broadcast(program->fingerprint);
  communicator.agree([&] {
    if (program->fingerprint != first)
      throw Error("its graph, mesh, target or version of sphere is not that of rank 0");
  });
  return program;
}

void Program::checkRanksFit(runtime::Communicator &communicator, bool tensorsAreToCome) const {
  const runtime::Plan *own = getPlan();
  if (!own)
    return;
  int64_t tensors = own->getPeakBytes(0) - own->getWorkingBytes(0);
  // On a GPU, the host holds nothing else.
  int64_t working = getHostBytes() - tensors;
  int64_t tables = std::min(working, own->getTableBytes());
  runtime::checkMemoryFitsTogether(communicator,
                                   working - tables + (tensorsAreToCome ? tensors : 0), tables);
}

std::unique_ptr<Program> Program::compile(runtime::Communicator *communicator,
                                          const std::function<std::unique_ptr<Program>()> &planOwn,
                                          std::string &explanation) {
  std::unique_ptr<Program> program;
  LoadReport loaded;
  if (communicator) {
    std::unique_lock turn = communicator->takeTurn();
    program = planTogether(*communicator, planOwn);
    program->checkRanksFit(*communicator, /*tensorsAreToCome=*/false);
    communicator->agree([&] { loaded = program->load(); });
    program->connect();
  } else {
    program = planOwn();
    loaded = program->load();
  }
  explanation = program->explain();
  if (!loaded.cacheProblem.empty())
    explanation += "kernels are not cached: " + loaded.cacheProblem + "\n";
  return program;
}

} // namespace sphere
