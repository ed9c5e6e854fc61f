#include "driver/CompiledProgram.h"

#include "dialect/analysis/Graph.h"
#include "dialect/sharding/Mesh.h"
#include "passes/Passes.h"
#include "runtime/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"

using namespace mlir;

namespace sphere {

static std::string hash(ModuleOp module, const CompileOptions &options) {
  std::string text = SPHERE_VERSION + options.target + std::to_string(int(options.transport));
  llvm::raw_string_ostream stream(text);
  module.print(stream, OpPrintingFlags().assumeVerified());
  return llvm::toHex(llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(text)));
}

CompiledProgram::CompiledProgram(ParsedGraph graph, const CompileOptions &compileOptions,
                                 KernelGenerator generate)
    : workbench(std::move(graph.workbench)), options(compileOptions) {
  options.threads = options.getThreads();
  options.rewrite = nullptr;
  OwningOpRef<ModuleOp> module = std::move(graph.module);
  const runtime::Communicator *communicator = options.communicator.get();
  if (communicator)
    checkRankCount(getFunction(*module), communicator->getSize());
  PassManager global(workbench->getContext());
  buildGlobalPipeline(global, options.target == "cuda");
  workbench->check(global.run(*module));
  if (communicator && communicator->getSize() > 1)
    fingerprint = hash(*module, options);
  PassManager local(workbench->getContext());
  buildLocalPipeline(local, communicator ? communicator->getRank() : options.plannedRank,
                     options.target == "cuda", options.memoryBudget);
  workbench->check(local.run(*module));
  FailureOr<GeneratedPlan> emitted = emitPlan(getFunction(*module), generate);
  workbench->check(emitted);
  generated = std::move(*emitted);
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
