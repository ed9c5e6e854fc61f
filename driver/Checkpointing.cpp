#include "driver/Checkpointing.h"

#include "dialect/loops/Loops.h"
#include "dialect/sharding/Mesh.h"
#include "driver/CudaPlanning.h"
#include "driver/Workbench.h"

using namespace mlir;

namespace sphere {

static bool fitsBudget(ModuleOp module, Checkpointing checkpointing, CompileOptions options) {
  // A large mesh is judged by a few of its ranks, from the first to the last.
  constexpr int64_t kMostRanksTried = 8;
  ScopedDiagnosticHandler silence(module.getContext(), [](Diagnostic &) {});
  OwningOpRef<ModuleOp> global = module.clone();
  PassManager passes(module.getContext());
  buildGlobalPipeline(passes, checkpointing);
  if (failed(passes.run(*global)))
    return false;
  int64_t ranks = Mesh::of(getFunction(module)).getRankCount();
  int64_t tried = std::min(ranks, kMostRanksTried);
  limitSlabsToBudget(options);
  return llvm::all_of(llvm::seq(tried), [&](int64_t i) {
    OwningOpRef<ModuleOp> own = global->clone();
    PassManager cut(module.getContext());
    buildRankPipeline(cut, i * (ranks - 1) / std::max<int64_t>(tried - 1, 1), options.chunks);
    return succeeded(cut.run(*own)) && tryKernelPipeline(*own, options);
  });
}

Checkpointing chooseCheckpointing(ModuleOp module, const CompileOptions &options) {
  func::FuncOp function = getFunction(module);
  // `forward` and `backward` are compiled apart, and must agree on the checkpoints that they pass
  // on.
  if (!options.memoryBudget || function.getOps<LoopOp>().empty() ||
      listOps<GradientOp>(function).empty() || function->hasAttr(kForwardAttr) ||
      function->hasAttr(kBackwardAttr))
    return {};
  if (Checkpointing all{1, /*stacksResults=*/true}; fitsBudget(module, all, options))
    return all;
  int64_t levels = 1;
  while (levels < kMostCheckpointLevels && !fitsBudget(module, {levels}, options))
    ++levels;
  return {levels};
}

} // namespace sphere
