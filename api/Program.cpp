#include "api/Program.h"

#include "api/DiskCache.h"
#include "api/Workbench.h"
#include "codegen/EmitPlan.h"
#include "codegen/cpu/Jit.h"
#include "codegen/cpu/Lowering.h"
#include "dialect/Graph.h"
#include "dialect/interpreter/Interpreter.h"
#include "passes/Passes.h"
#include "runtime/Error.h"
#include "runtime/cpu/ThreadPool.h"

#include <chrono>

using namespace mlir;

namespace sphere {
namespace {

struct ParsedGraph {
  std::unique_ptr<Workbench> workbench;
  OwningOpRef<ModuleOp> module;
};

class CpuProgram final : public Program {
public:
  CpuProgram(ParsedGraph graph, CompileOptions compileOptions)
      : workbench(std::move(graph.workbench)), options(std::move(compileOptions)) {
    PassManager manager(workbench->getContext());
    buildPipeline(manager);
    OwningOpRef<ModuleOp> module = std::move(graph.module);
    workbench->check(manager.run(*module));
    FailureOr<GeneratedPlan> emitted = emitPlan(getFunction(*module), options.target);
    workbench->check(emitted);
    generated = std::move(*emitted);
  }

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

  void run(std::span<void *const> inputs, std::span<void *const> outputs) override {
    executor->run(inputs, outputs);
  }

private:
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
      peakBytes += countElements(argument) * int64_t(sizeof(double)) + countBytes(argument);
    for (Operation &op : function.getBody().front().without_terminator())
      peakBytes += countElements(op.getResult(0)) * int64_t(sizeof(double));
  }

  const runtime::Signature &getSignature() const override { return signature; }
  int64_t getPeakBytes() const override { return peakBytes; }
  std::string explain() const override { return "target: interpreter, each op in f64\n"; }
  std::vector<std::string> printKernels() const override { return {}; }

  LoadReport load() override {
    runtime::checkMemoryFits(peakBytes, "interpreting the graph");
    return {};
  }

  void run(std::span<void *const> inputs, std::span<void *const> outputs) override {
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
  }

private:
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

CompileOptions::CompileOptions() : threads(runtime::countUsableCores()) {}

void CompileOptions::set(const std::string &key, const std::string &value) {
  if (key == "target") {
    if (value != "cpu" && value != "interpreter")
      throw Error("this release has no target '" + value + "'; expected cpu or interpreter");
    interprets = value == "interpreter";
  } else if (key == "threads") {
    threads = int(parseInteger(key, value, 1, runtime::kMaxThreads));
  } else if (key == "function") {
    function = value;
  } else if (key == "vector_bytes") {
    target.vectorBytes = int64_t(llvm::bit_floor(uint64_t(parseInteger(key, value, 16, 64))));
  } else if (key == "vector_registers") {
    target.vectorRegisters = parseInteger(key, value, 16, 32);
  } else {
    throw Error("unknown option '" + key + "'; expected target, threads or function");
  }
}

std::unique_ptr<Program> Program::plan(std::string_view source, const std::string &sourceName,
                                       const CompileOptions &options) {
  ParsedGraph graph{std::make_unique<Workbench>(), nullptr};
  graph.module = graph.workbench->parseGraph(source, sourceName, options.function);
  std::vector<tables::Grid> grids;
  graph.module->walk([&](Operation *op) {
    op->getAttrDictionary().walk([&](GridAttr grid) { grids.push_back(grid.getValue()); });
  });
  std::unique_ptr<Program> program;
  if (options.interprets)
    program = std::make_unique<InterpretedProgram>(std::move(graph));
  else
    program = std::make_unique<CpuProgram>(std::move(graph), options);
  program->grids = std::move(grids);
  return program;
}

} // namespace sphere
