#include "driver/CompiledProgram.h"

#include "dialect/analysis/Graph.h"
#include "dialect/sharding/Mesh.h"
#include "passes/Passes.h"
#include "runtime/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace sphere {

static std::string hash(ModuleOp module, const CompileOptions &options) {
  std::string text = SPHERE_VERSION + options.target + std::to_string(int(options.transport));
  llvm::raw_string_ostream stream(text);
  module.print(stream, OpPrintingFlags().assumeVerified());
  return llvm::toHex(llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(text)));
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
  PassManager global(workbench->getContext());
  buildGlobalPipeline(global);
  workbench->check(global.run(*module));
  if (communicator && communicator->getSize() > 1)
    fingerprint = hash(*module, options);
  PassManager local(workbench->getContext());
  buildLocalPipeline(local, communicator ? communicator->getRank() : options.plannedRank,
                     options.memoryBudget);
  workbench->check(local.run(*module));
  FailureOr<GeneratedPlan> emitted = emitPlan(getFunction(*module));
  workbench->check(emitted);
  generated = std::move(*emitted);
}

/// A graph that names its target keeps it, and the options must not ask for another.
void CompiledProgram::settleTarget(ModuleOp module) {
  TargetAttr asked = options.target == "cuda"
                         ? TargetAttr::get(module.getContext(), options.architecture.value_or(0),
                                           Rounding(options.precision), options.widensIndices)
                         : options.cpu.describe(module.getContext());
  auto own = module->getAttrOfType<TargetAttr>(kTargetAttr);
  if (!own)
    return module->setAttr(kTargetAttr, asked);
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
  if (own.hasVectors())
    options.cpu.vectorBytes = own.getVectorBytes();
}

void CompiledProgram::checkRankCount(func::FuncOp function, int ranks) {
  Mesh mesh = Mesh::of(function);
  if (mesh.getRankCount() == ranks)
    return;
  std::string started = ", but " + std::to_string(ranks) + " are running";
  if (!mesh.getOp())
    workbench->fail(function.getLoc(), "a graph without a sphere.mesh needs 1 rank" + started);
  workbench->fail(mesh.getOp().getLoc(), "the mesh " + mesh.describe() + " needs " +
                                             Twine(mesh.getRankCount()) + " ranks" + started);
}

void CompiledProgram::checkHasCommunicator() const {
  if (getRankCount() > 1 && !options.communicator)
    throw Error("the mesh " + generated.plan.mesh + " has " + std::to_string(getRankCount()) +
                " ranks, but the graph was compiled without a communicator");
}

std::unique_lock<std::mutex> CompiledProgram::takeTurn() const {
  return getRankCount() > 1 ? options.communicator->takeTurn() : std::unique_lock<std::mutex>();
}

} // namespace sphere
