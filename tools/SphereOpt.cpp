// Runs passes on a graph and prints the result, in the manner of mlir-opt.

#include "codegen/cpu/Generate.h"
#include "dialect/analysis/Graph.h"
#include "driver/Admission.h"
#include "driver/Hints.h"
#include "driver/SourceText.h"
#include "driver/extents/OpenSyntax.h"
#include "io/StagedFile.h"
#include "passes/Passes.h"
#include "passes/loops/Loops.h"
#include "passes/sharding/Draw.h"
#include "runtime/Error.h"
#include "sphere/sphere.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Support/ToolUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

#include <csignal>

using namespace mlir;

namespace {

/// What sphere-opt does before and after the passes of the command line.
using Work = std::function<LogicalResult(ModuleOp)>;

struct ToolPass final : PassWrapper<ToolPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ToolPass)

  explicit ToolPass(Work work) : work(std::move(work)) {}

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<sphere::SphereDialect>();
  }

  void runOnOperation() override {
    if (failed(work(getOperation())))
      signalPassFailure();
  }

  Work work;
};

struct Hints final : DialectExtension<Hints, sphere::SphereDialect> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Hints)

  explicit Hints(StringRef text) : text(text) {}
  void apply(MLIRContext *context, sphere::SphereDialect *) const override {
    context->getDiagEngine().registerHandler(
        [text = text](Diagnostic &found) { return sphere::addHint(found, text); });
  }

  std::string text;
};

llvm::cl::Option &getOption(StringRef name) { return *llvm::cl::getRegisteredOptions()[name]; }

struct Config : MlirOptMainConfig {
  Config() : MlirOptMainConfig(createFromCLOptions()) {}

  /// MLIR would write it after the passes, with their result in place of their input.
  std::string reproducerFile = std::exchange(generateReproducerFileFlag, "");
};

/// Takes one graph of the input through the passes.
struct Optimiser {
  /// Returns nothing after reporting an error.
  std::optional<std::string> optimise(llvm::MemoryBufferRef source) const {
    Work admit = [&](ModuleOp module) { return admitAll(module, source); };
    std::optional<std::string> graph = source.getBuffer().str();
    // A pipeline that comes as text replaces ours, and one that is saved must hold only the user's
    // passes. The graph is then admitted in a run of its own, and handed on as bytecode.
    bool admitsApart =
        !asked.shouldVerifyDiagnostics() &&
        (asked.shouldRunReproducer() || getOption("pass-pipeline").getNumOccurrences() > 0 ||
         getOption("mlir-pass-pipeline-crash-reproducer").getNumOccurrences() > 0);
    StringRef name = source.getBufferIdentifier();
    if (admitsApart)
      graph = runMlirOpt(source, std::exchange(admit, nullptr), /*isAlone=*/true);
    if (graph)
      graph = runMlirOpt({*graph, name}, admit, /*isAlone=*/false);
    if (!graph || graph->empty())
      return graph;
    if (!draws)
      return asked.shouldEmitBytecode() ? sphere::addChecksum(*graph) : graph;
    std::string drawing;
    auto draw = [&](ModuleOp module) {
      if (failed(sphere::lowerControlFlow(module)))
        return failure();
      drawing = sphere::drawGraphs(module);
      return success();
    };
    return runMlirOpt({*graph, name}, draw, /*isAlone=*/true) ? std::optional(drawing)
                                                              : std::nullopt;
  }

  /// MLIR's driver keeps no record of what the text calls a value, so the text is read again.
  LogicalResult admitAll(ModuleOp module, llvm::MemoryBufferRef source) const {
    llvm::SourceMgr sources;
    sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(source), SMLoc());
    AsmParserState state;
    FallbackAsmResourceMap resources;
    OwningOpRef<ModuleOp> named =
        sphere::readModule(sources, module.getContext(), state, &resources);
    if (!named)
      return failure();
    module.getBodyRegion().takeBody(named->getBodyRegion());
    sphere::stampVersion(module);
    bool areValid = succeeded(
        sphere::admit(sphere::listEntryPoints(module), meshSizes, shapes, state, /*warns=*/true));
    if (!areValid || asked.reproducerFile.empty())
      return success(areValid);
    PassManager passes(module->getName(), PassManager::Nesting::Implicit);
    if (failed(asked.setupPassPipeline(passes)))
      return failure();
    makeReproducer(passes.getOpAnchorName(), passes.getPasses(), module, asked.reproducerFile,
                   /*disableThreads=*/true, asked.shouldVerifyPasses());
    return success();
  }

  /// Runs `work` alone, and returns bytecode; or runs it, if there is any, and then the user's
  /// passes.
  std::optional<std::string> runMlirOpt(llvm::MemoryBufferRef source, const Work &work,
                                        bool isAlone) const {
    MlirOptMainConfig config = asked;
    config.emitBytecode(isAlone || draws || asked.shouldEmitBytecode());
    // Admission verifies such a graph, once it has fixed the extents.
    if (work && sphere::mentionsOpenExtents(source.getBuffer()))
      config.verifyOnParsing(false);
    if (isAlone)
      config.runReproducer(false).verifyDiagnostics({});
    config.setPassPipelineSetupFn([&](PassManager &manager) {
      if (work)
        manager.addPass(std::make_unique<ToolPass>(work));
      return isAlone ? success() : asked.setupPassPipeline(manager);
    });
    std::string result;
    llvm::raw_string_ostream stream(result);
    auto buffer =
        llvm::MemoryBuffer::getMemBufferCopy(source.getBuffer(), source.getBufferIdentifier());
    if (failed(MlirOptMain(stream, std::move(buffer), registry, config.splitInputFile(""))))
      return std::nullopt;
    return result;
  }

  DialectRegistry &registry;
  const Config &asked;
  std::string meshSizes;
  sphere::GivenShapes shapes;
  bool draws;
};

int run(int argc, char **argv) {
  DialectRegistry registry;
  sphere::registerDialects(registry);
  sphere::registerPasses();
  sphere::cpu::registerLowerKernels();
  registerCanonicalizerPass();
  registerCSEPass();
  llvm::cl::opt<std::string> mesh(
      "mesh", llvm::cl::value_desc("AXIS=N,..."),
      llvm::cl::desc(
          "Override the sizes of the axes of the graph's mesh, as in polar=2,azimuth=3"));
  llvm::cl::opt<std::string> shapes(
      "shapes", llvm::cl::value_desc("NAME=NxN,..."),
      llvm::cl::desc("Fix the extents that the graph's arguments leave open, as in x=8,y=8x3"));
  llvm::cl::opt<bool> draws(
      "draw", llvm::cl::desc("Instead of the resulting IR, print a drawing of it for Graphviz, "
                             "with the shape and the sharding of each value"));
  auto [inputPath, outputPath] = registerAndParseCLIOptions(argc, argv, "sphere-opt", registry);

  // As in the library, passes run on one thread: ThreadSanitizer cannot see into MLIR's own pool.
  llvm::cl::Option &disablesThreads = getOption("mlir-disable-threading");
  disablesThreads.addOccurrence(0, disablesThreads.ArgStr, "true");
  const Config config;
  if (config.shouldShowDialects() || config.shouldListPasses())
    return asMainReturnCode(MlirOptMain(argc, argv, inputPath, outputPath, registry));

  std::string problem;
  std::unique_ptr<llvm::MemoryBuffer> input = openInputFile(inputPath, &problem);
  if (!input)
    throw sphere::Error(problem);
  StringRef name = input->getBufferIdentifier();
  std::string source = sphere::decodeSource(input->getBuffer(), inputPath);
  bool isText = !isBytecode({source, name});
  // The dialect is loaded during parsing, so this handler comes before the one that prints.
  registry.addExtension(TypeID::get<Hints>(), std::make_unique<Hints>(source));
  MLIRContext context(MLIRContext::Threading::DISABLED);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler handler(sources, &context);
  if (isText && failed(sphere::verifyNesting(source, inputPath, &context)))
    return 1;
  std::string text;
  llvm::raw_string_ostream stream(text);
  auto optimisePart = [&](std::unique_ptr<llvm::MemoryBuffer> part, raw_ostream &out) {
    // Empty lines stand for the parts before it, so that its lines keep their numbers.
    StringRef before(source.data(), part->getBufferStart() - source.data());
    std::string padded = std::string(before.count('\n'), '\n') + part->getBuffer().str();
    std::optional<std::string> result =
        Optimiser{registry, config, mesh, sphere::parseShapes(shapes), draws}.optimise(
            {sphere::respellSplats(padded), name});
    out << result.value_or("");
    return success(result.has_value());
  };
  if (failed(splitAndProcessBuffer(llvm::MemoryBuffer::getMemBuffer(source, name), optimisePart,
                                   stream, isText ? config.inputSplitMarker() : "",
                                   config.outputSplitMarker())))
    return 1;
  if (outputPath == "-") {
    llvm::outs() << text;
    return 0;
  }
  sphere::StagedFile output(outputPath);
  output.write(text);
  output.publish();
  return 0;
}

} // namespace

extern "C" SPHERE_API int sphere_internal_opt_main(int argc, char **argv) {
  try {
    llvm::InitLLVM init(argc, argv);
    // A file size limit then fails the write, instead of killing the process.
    std::signal(SIGXFSZ, SIG_IGN);
    return run(argc, argv);
  } catch (const std::exception &error) {
    llvm::errs() << "sphere-opt: error: " << error.what() << "\n";
    return 1;
  }
}
