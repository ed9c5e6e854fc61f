#include "passes/Passes.h"

#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

namespace sphere {
namespace {
#define GEN_PASS_REGISTRATION
#include "passes/Passes.h.inc"

struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  Option<int64_t> rank{*this, "rank", llvm::cl::desc("The rank, counted from 0")};
  Option<bool> cuda{*this, "cuda",
                    llvm::cl::desc("If the module has no target, take it to be CUDA")};
};
} // namespace

void buildGlobalPipeline(OpPassManager &manager, Checkpointing checkpointing) {
  manager.addPass(createLowerControlFlow());
  OpPassManager &functions = manager.nest<func::FuncOp>();
  functions.addPass(createChooseAlgorithms());
  functions.addPass(createDecompose());
  functions.addPass(createReorder());
  functions.addPass(createSimplify());
  functions.addPass(createDifferentiate(
      {.checkpointLevels = checkpointing.levels, .stacksResults = checkpointing.stacksResults}));
  functions.addPass(createSimplify());
  functions.addPass(createScheduleFactors());
  functions.addPass(createPropagateShardings());
  functions.addPass(createSplitTape());
  functions.addPass(createInsertCollectives());
  functions.addPass(createOptimiseCollectives());
}

void buildRankPipeline(OpPassManager &manager, int64_t rank, int64_t chunks) {
  OpPassManager &functions = manager.nest<func::FuncOp>();
  functions.addPass(createOverlapCollectives({chunks}));
  functions.addPass(createLocalise({rank}));
}

void buildKernelPipeline(OpPassManager &manager, std::optional<int64_t> memoryBudget,
                         const CallCublasOptions &products) {
  OpPassManager &functions = manager.nest<func::FuncOp>();
  functions.addPass(createCallCublas(products));
  functions.addPass(createAssignLayouts());
  functions.addPass(createPrepareForCuda());
  // The transposes and reductions of the layouts merge with their neighbours too.
  functions.addPass(createSimplify());
  functions.addPass(createFuse());
  if (memoryBudget)
    functions.addPass(createRecompute({*memoryBudget}));
  functions.addPass(createOrderUpdates());
  functions.addPass(createScheduleKernels());
  functions.addPass(createPlanBuffers());
}

void registerPasses() {
  registerSpherePasses();
  PassPipelineRegistration<>("sphere-shard", "From model ops to primitives and their collectives",
                             [](OpPassManager &manager) { buildGlobalPipeline(manager); });
  PassPipelineRegistration<PipelineOptions>(
      "sphere-pipeline", "From model ops to one rank's kernels with planned buffers",
      [](OpPassManager &manager, const PipelineOptions &options) {
        manager.addPass(createSetTarget({options.cuda}));
        buildGlobalPipeline(manager);
        buildRankPipeline(manager, options.rank);
        buildKernelPipeline(manager);
      });
}

} // namespace sphere
