#include "api/Program.h"

#include "api/DiskCache.h"
#include "api/Workbench.h"
#include "codegen/EmitPlan.h"
#include "codegen/cpu/Jit.h"
#include "codegen/cpu/Lowering.h"
#include "dialect/Graph.h"
#include "dialect/interpreter/Interpreter.h"
#include "dialect/sharding/Mesh.h"
#include "passes/Passes.h"
#include "runtime/Error.h"
#include "runtime/cpu/ThreadPool.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"

#include <chrono>

using namespace mlir;

namespace sphere {
namespace {

struct ParsedGraph {
  std::unique_ptr<Workbench> workbench;
  OwningOpRef<ModuleOp> module;
};

std::string hash(ModuleOp module) {
  std::string text = SPHERE_VERSION;
  llvm::raw_string_ostream stream(text);
  module.print(stream, OpPrintingFlags().assumeVerified());
  return llvm::toHex(llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(text)));
}

class CpuProgram final : public Program {
public:
  CpuProgram(ParsedGraph graph, CompileOptions compileOptions)
      : workbench(std::move(graph.workbench)), options(std::move(compileOptions)) {
    options.threads = options.getThreads();
    OwningOpRef<ModuleOp> module = std::move(graph.module);
    const runtime::Communicator *communicator = options.communicator.get();
    if (communicator)
      checkRankCount(getFunction(*module), communicator->getSize());
    PassManager global(workbench->getContext());
    buildGlobalPipeline(global);
    workbench->check(global.run(*module));
    if (communicator && communicator->getSize() > 1)
      fingerprint = hash(*module);
    PassManager local(workbench->getContext());
    buildLocalPipeline(local, communicator ? communicator->getRank() : 0);
    workbench->check(local.run(*module));
    FailureOr<GeneratedPlan> emitted = emitPlan(getFunction(*module), options.target);
    workbench->check(emitted);
    generated = std::move(*emitted);
  }

  const runtime::Plan *getPlan() const override { return &generated.plan; }
  const runtime::Signature &getSignature() const override { return generated.plan.signature; }
  int64_t getPeakBytes() const override { return generated.plan.getPeakBytes(options.threads); }

  std::string explain() const override {
    return "target: cpu " + options.target.name + ", " +
           std::to_string(8 * options.target.vectorBytes) + "-bit vectors, threads " +
           std::to_string(options.threads) + "\n" + describe(generated.plan, options.threads);
  }

  std::vector<std::string> printKernels() const override {
    std::vector<std::string> texts;
    texts.reserve(generated.kernels.size());
    for (const GeneratedKernel &kernel : generated.kernels)
      texts.push_back(cpu::printKernel(*kernel.module, options.target));
    return texts;
  }

  LoadReport load() override {
    if (getRankCount() > 1 && !options.communicator)
      throw Error("the mesh " + generated.plan.mesh + " has " + std::to_string(getRankCount()) +
                  " ranks, but the graph was compiled without a communicator");
    runtime::checkMemoryFits(getPeakBytes(), "the graph");
    LoadReport report;
    DiskCache cache(DiskCache::getDefaultFolder());
    jit = std::make_unique<cpu::Jit>();
    std::vector<runtime::CpuKernel> kernels;
    for (const GeneratedKernel &kernel : generated.kernels) {
      std::string key = cpu::describeCompiler(options.target) + "\n" + kernel.text;
      std::optional<std::string> object = cache.load(key);
      ++(object ? report.kernelsFromCache : report.kernelsCompiled);
      if (!object) {
        object = cpu::compileKernel(*kernel.module, options.target);
        cache.store(key, *object);
      }
      kernels.push_back(jit->load(*object));
    }
    report.cacheProblem = cache.getProblem();
    generated.kernels.clear();
    workbench.reset();

    auto start = std::chrono::steady_clock::now();
    executor = std::make_unique<runtime::CpuExecutor>(generated.plan, kernels, options.threads);
    report.tableSeconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return report;
  }

  runtime::Timeline run(std::span<void *const> inputs, std::span<void *const> outputs) override {
    std::unique_lock<std::mutex> turn;
    if (getRankCount() > 1)
      turn = options.communicator->takeTurn();
    return executor->run(inputs, outputs, options.communicator.get());
  }

private:
  void checkRankCount(func::FuncOp function, int ranks) {
    Mesh mesh = Mesh::of(function);
    if (mesh.getRankCount() == ranks)
      return;
    std::string started = ", but " + std::to_string(ranks) + " are running";
    if (!mesh.getOp())
      workbench->fail(function.getLoc(), "a graph without a sphere.mesh needs 1 rank" + started);
    workbench->fail(mesh.getOp().getLoc(), "the mesh " + mesh.describe() + " needs " +
                                               Twine(mesh.getRankCount()) + " ranks" + started);
  }
  std::unique_ptr<Workbench> workbench;
  CompileOptions options;
  GeneratedPlan generated;
  std::unique_ptr<cpu::Jit> jit;
  std::unique_ptr<runtime::CpuExecutor> executor;
};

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
  std::vector<std::string> printKernels() const override { return {}; }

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

int64_t parseInteger(const std::string &key, const std::string &value, int64_t least,
                     int64_t most) {
  int64_t number = 0;
  if (StringRef(value).getAsInteger(10, number) || number < least || number > most)
    throw Error(key + " must be a whole number from " + std::to_string(least) + " to " +
                std::to_string(most) + ", but is '" + value + "'");
  return number;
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
    if (value != "cpu" && value != "interpreter")
      throw Error("this release has no target '" + value + "'; expected cpu or interpreter");
    interprets = value == "interpreter";
  } else if (key == "threads") {
    threads = int(parseInteger(key, value, 1, runtime::kMaxThreads));
  } else if (key == "function") {
    function = value;
  } else if (key == "mesh") {
    mesh = value;
  } else if (key == "vector_bytes") {
    target.vectorBytes = int64_t(llvm::bit_floor(uint64_t(parseInteger(key, value, 16, 64))));
  } else if (key == "vector_registers") {
    target.vectorRegisters = parseInteger(key, value, 16, 32);
  } else {
    throw Error("unknown option '" + key + "'; expected target, threads, function or mesh");
  }
}

std::unique_ptr<Program> Program::plan(std::string_view source, const std::string &sourceName,
                                       const CompileOptions &options) {
  ParsedGraph graph{std::make_unique<Workbench>(), nullptr};
  graph.module = graph.workbench->parseGraph(source, sourceName, options.function, options.mesh);
  std::string warnings = graph.workbench->collectWarnings(getFunction(*graph.module));
  std::vector<tables::Grid> grids;
  graph.module->walk([&](Operation *op) {
    op->getAttrDictionary().walk([&](GridAttr grid) { grids.push_back(grid.getValue()); });
  });
  if (options.interprets && options.communicator && options.communicator->getSize() > 1)
    throw Error("the interpreter runs the whole graph in one process, not on several ranks");
  std::unique_ptr<Program> program;
  if (options.interprets)
    program = std::make_unique<InterpretedProgram>(std::move(graph));
  else
    program = std::make_unique<CpuProgram>(std::move(graph), options);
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
      throw Error("its graph, mesh or version of sphere is not that of rank 0");
  });
  return program;
}

} // namespace sphere
