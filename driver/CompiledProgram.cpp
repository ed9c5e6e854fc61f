#include "driver/CompiledProgram.h"

#include "dialect/analysis/Graph.h"
#include "dialect/sharding/Mesh.h"
#include "dialect/sharding/Verify.h"
#include "driver/Checkpointing.h"
#include "driver/CudaPlanning.h"
#include "driver/tuning/ProductForms.h"
#include "driver/tuning/Tuner.h"
#include "passes/Passes.h"
#include "runtime/Error.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace sphere {

static void checkTunable(const cpu::Target &target) {
  try {
    target.getNeeds().check();
  } catch (const Error &error) {
    throw Error(std::string("the option tune must run the kernels: ") + error.what());
  }
}

CompiledProgram::CompiledProgram(ParsedGraph graph, const CompileOptions &compileOptions)
    : workbench(std::move(graph.workbench)), options(compileOptions) {
  options.threads = options.getThreads();
  options.rewrite = nullptr;
  OwningOpRef<ModuleOp> module = std::move(graph.module);
  const runtime::Communicator *communicator = options.communicator.get();
  if (communicator)
    checkRankCount(getFunction(*module), communicator->getSize());
  settleTarget(*module);
  func::FuncOp function = getFunction(*module);
  bool isForCuda = options.target == "cuda";
  bool isSerial = Mesh::of(function).getRankCount() == 1;
  // The ranks of a mesh must choose the same messages even if their GPUs differ.
  if (isForCuda && isSerial)
    addCard(*module, options);
  if (auto rank = function->getAttrOfType<IntegerAttr>(kRankAttr)) {
    workbench->check(verifyRankProgram(function));
    if (communicator && communicator->getRank() != rank.getInt())
      workbench->fail(function.getLoc(), "the graph was compiled for rank " + Twine(rank.getInt()) +
                                             ", but this is rank " +
                                             Twine(communicator->getRank()) +
                                             "; start each rank with a graph of its own");
  } else {
    PassManager passes(workbench->getContext());
    buildGlobalPipeline(passes, chooseCheckpointing(*module, options));
    buildRankPipeline(passes, communicator ? communicator->getRank() : options.plannedRank,
                      options.chunks);
    workbench->check(passes.run(*module));
  }
  // sphere-run first plans a mesh without its ranks, only to count them.
  bool tunes = options.tunes && (communicator || options.onlyPlans || isSerial);
  if (tunes && !isForCuda && options.cpu.isPortable)
    checkTunable(options.cpu);
  if (isForCuda) {
    addCard(*module, options);
    warnings += fitProductsToBudget(*module, options);
    if (tunes && isSerial)
      warnings += tuning::tuneProductForms(*module, options);
  }
  if (tunes)
    tuning::markGivenSchedules(function);
  PassManager passes(workbench->getContext());
  buildKernelPipeline(passes, options.memoryBudget, options.products);
  workbench->check(passes.run(*module));
  if (tunes)
    tuning::tuneKernels(function, options);
  if (auto origin = function->getAttrOfType<StringAttr>(kOriginAttr))
    fingerprint =
        SPHERE_VERSION + options.target + std::to_string(int(options.transport)) + origin.str();
  FailureOr<GeneratedPlan> emitted = emitPlan(function);
  workbench->check(emitted);
  generated = std::move(*emitted);
  if (options.amendPlan)
    options.amendPlan(generated.plan);
}

/// A graph that names its target keeps it, and the options must not ask for another.
void CompiledProgram::settleTarget(ModuleOp module) {
  TargetAttr asked = options.target == "cuda"
                         ? TargetAttr::get(module.getContext(), options.architecture.value_or(0),
                                           Rounding(options.precision), options.widensIndices)
                         : options.cpu.describe(module.getContext(), Rounding(options.precision));
  auto own = module->getAttrOfType<TargetAttr>(kTargetAttr);
  if (!own) {
    options.cpu.matrixUnit = asked.getMatrixUnit();
    return module->setAttr(kTargetAttr, asked);
  }
  if (own.getBackEnd() != asked.getBackEnd() ||
      (asked.getArch() != 0 && own.getArch() != 0 && own.getArch() != asked.getArch()) ||
      (asked.getPrecision() != Rounding::Full && own.getPrecision() != asked.getPrecision()))
    workbench->fail(module.getLoc(),
                    llvm::formatv("the graph is compiled for {0}, but the options ask for {1}; "
                                  "change either the options or its {2}",
                                  own, asked, kTargetAttr));
  options.precision = runtime::ProductPrecision(own.getPrecision());
  if (own.getArch() != 0)
    options.architecture = int(own.getArch());
  if (own.hasVectors()) {
    options.cpu.vectorBytes = own.getVectorBytes();
    options.cpu.matrixUnit = own.getMatrixUnit();
  }
}

void CompiledProgram::checkRankCount(func::FuncOp function, int ranks) {
  Mesh mesh = Mesh::of(function);
  if (mesh.getRankCount() == ranks)
    return;
  std::string started = ", but " + std::to_string(ranks) + " are running";
  if (!mesh.getOp())
    workbench->fail(function.getLoc(), "a graph without a sphere.mesh needs 1 rank" + started);
  workbench->fail(mesh.getOp().getLoc(), "the mesh " + mesh.describe() + " needs " +
                                             Twine(mesh.getRankCount()) + " ranks" + started +
                                             "; the option mesh (--mesh) sets other sizes");
}

} // namespace sphere
