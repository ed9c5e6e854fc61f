#include "passes/Passes.h"

#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

namespace sphere {
namespace {
#define GEN_PASS_REGISTRATION
#include "passes/Passes.h.inc"
} // namespace

void buildPipeline(OpPassManager &manager) {
  OpPassManager &functions = manager.nest<func::FuncOp>();
  functions.addPass(createChooseAlgorithms());
  functions.addPass(createDecompose());
  functions.addPass(createSimplify());
  functions.addPass(createAssignLayouts());
  // The transposes and reductions of the layouts merge with their neighbours too.
  functions.addPass(createSimplify());
  functions.addPass(createFuse());
  functions.addPass(createPlanBuffers());
}

void registerPasses() {
  registerSpherePasses();
  PassPipelineRegistration<>("sphere-pipeline", "From model ops to kernels with planned buffers",
                             buildPipeline);
}

} // namespace sphere
