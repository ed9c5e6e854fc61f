#include "codegen/cpu/Generate.h"
#include "dialect/analysis/Graph.h"
#include "passes/Passes.h"
#include "passes/schedule/Schedules.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

/// Leaves nothing of sphere in the module, so that any tool of MLIR reads it.
struct LowerKernelsPass final : PassWrapper<LowerKernelsPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerKernelsPass)

  [[nodiscard]] StringRef getArgument() const override { return "sphere-lower-kernels"; }
  [[nodiscard]] StringRef getDescription() const override {
    return "Replaces each function by the vector and scf code of its distinct CPU kernels";
  }
  void getDependentDialects(DialectRegistry &registry) const override { registerEmitter(registry); }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    for (func::FuncOp function : llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
      if (failed(lower(function)))
        return signalPassFailure();
    for (MeshOp mesh : llvm::make_early_inc_range(module.getOps<MeshOp>()))
      mesh.erase();
    module->removeAttr(kTargetAttr);
    module->removeAttr(kVersionAttr);
  }

  static LogicalResult lower(func::FuncOp function) {
    if (getTarget(function).getBackEnd() != BackEnd::Cpu)
      return function.emitError("only kernels for the target cpu lower to vectors; sphere-run "
                                "--emit-dir writes those for cuda");
    if (failed(verifyGraph(function)) || failed(scheduleKernels(function)))
      return failure();
    FailureOr<std::vector<GeneratedKernel>> kernels = emitKernels(function);
    if (failed(kernels))
      return failure();
    OpBuilder builder(function);
    auto lowered = ModuleOp::create(builder, function.getLoc(), function.getName());
    for (auto [index, kernel] : llvm::enumerate(*kernels)) {
      kernel.module->setName("kernel" + std::to_string(index));
      lowered.push_back(kernel.module.release());
    }
    function.erase();
    return success();
  }
};

} // namespace

void registerLowerKernels() { PassRegistration<LowerKernelsPass>(); }

} // namespace sphere::cpu
