// Runs passes on a graph and prints the result, in the manner of mlir-opt.

#include "dialect/analysis/Graph.h"
#include "dialect/sharding/Mesh.h"
#include "driver/Hints.h"
#include "driver/SourceText.h"
#include "io/StagedFile.h"
#include "passes/Passes.h"
#include "passes/sharding/Draw.h"
#include "runtime/Error.h"
#include "sphere/sphere.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

#include "codegen/cpu/Generate.h"
#include <csignal>

using namespace mlir;

namespace {

/// Runs before the passes of the command line: checks each graph, and records the format version.
struct AdmitPass final : PassWrapper<AdmitPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(AdmitPass)

  explicit AdmitPass(std::string meshSizes) : meshSizes(std::move(meshSizes)) {}

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<sphere::SphereDialect>();
  }

  void runOnOperation() override {
    for (func::FuncOp function : getOperation().getOps<func::FuncOp>())
      if (failed(sphere::upgradeGraph(function)) ||
          failed(sphere::resizeMesh(function, meshSizes)) || failed(sphere::verifyGraph(function)))
        signalPassFailure();
      else
        sphere::reportWarnings(function);
    sphere::stampVersion(getOperation());
  }

  std::string meshSizes;
};

/// Runs after them.
struct DrawPass final : PassWrapper<DrawPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(DrawPass)

  explicit DrawPass(std::string &drawing) : drawing(drawing) {}
  void runOnOperation() override { drawing += sphere::drawGraphs(getOperation()); }

  std::string &drawing;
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

int run(int argc, char **argv) {
  DialectRegistry registry;
  sphere::registerDialects(registry);
  sphere::registerPasses();
  sphere::cpu::registerLowerKernels();
  registerCanonicalizerPass();
  registerCSEPass();
  llvm::cl::opt<std::string> mesh("mesh", llvm::cl::value_desc("AXIS=N,..."),
                                  llvm::cl::desc("Override the sizes of the graph's mesh"));
  llvm::cl::opt<bool> draws("draw",
                            llvm::cl::desc("Print the result for Graphviz, with its shardings"));
  auto [inputPath, outputPath] = registerAndParseCLIOptions(argc, argv, "sphere-opt", registry);

  MlirOptMainConfig asked = MlirOptMainConfig::createFromCLOptions();
  MlirOptMainConfig config = asked;
  std::string drawing;
  config.setPassPipelineSetupFn([&](PassManager &manager) {
    // As in the library, passes run on one thread: ThreadSanitizer cannot see into MLIR's own pool.
    manager.getContext()->disableMultithreading();
    manager.addPass(std::make_unique<AdmitPass>(mesh));
    LogicalResult result = asked.setupPassPipeline(manager);
    if (draws)
      manager.addPass(std::make_unique<DrawPass>(drawing));
    return result;
  });
  if (config.shouldShowDialects() || config.shouldListPasses())
    return asMainReturnCode(MlirOptMain(argc, argv, inputPath, outputPath, registry));

  std::string problem;
  std::unique_ptr<llvm::MemoryBuffer> input = openInputFile(inputPath, &problem);
  if (!input)
    throw sphere::Error(problem);
  if (!isBytecode(*input))
    input = llvm::MemoryBuffer::getMemBufferCopy(
        sphere::decodeSource(input->getBuffer(), inputPath), input->getBufferIdentifier());
  // The dialect is loaded during parsing, so this handler comes before the one that prints.
  registry.addExtension(TypeID::get<Hints>(), std::make_unique<Hints>(input->getBuffer()));
  MLIRContext context(MLIRContext::Threading::DISABLED);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler handler(sources, &context);
  if (failed(sphere::verifyNesting(input->getBuffer(), inputPath, &context)))
    return 1;
  std::string text;
  llvm::raw_string_ostream stream(text);
  if (failed(MlirOptMain(stream, std::move(input), registry, config)))
    return 1;
  if (draws)
    text = drawing;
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
