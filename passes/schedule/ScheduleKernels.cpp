#include "dialect/analysis/Graph.h"
#include "passes/Passes.h"
#include "passes/schedule/Schedules.h"

using namespace mlir;

namespace sphere {

#define GEN_PASS_DEF_SCHEDULEKERNELS
#include "passes/Passes.h.inc"

namespace {

struct ScheduleKernelsPass final : impl::ScheduleKernelsBase<ScheduleKernelsPass> {
  void runOnOperation() override {
    if (failed(verifyGraph(getOperation())) || failed(scheduleKernels(getOperation())))
      signalPassFailure();
  }
};

} // namespace

LogicalResult scheduleKernels(func::FuncOp function) {
  auto kernels = llvm::filter_to_vector(listOps<KernelOp>(function), [](KernelOp kernel) {
    return countElements(kernel.getRootResult()) > 0;
  });
  // A graph may come with kernels of its own, which fusion did not form.
  for (KernelOp kernel : kernels) {
    for (Operation *op : listPrimitives(kernel)) {
      if (getTraits(op).isAlone() && !isLonePrimitive(kernel))
        return op->emitOpError("must be a kernel of its own; compile the graph from its model ops");
      if (llvm::is_contained(llvm::map_range(op->getOperands(), countElements), 0))
        return op->emitOpError("cannot be generated for an empty operand");
    }
  }
  TargetAttr target = getTarget(function);
  return target.isCuda() ? cuda::schedule(kernels) : cpu::schedule(kernels, target);
}

} // namespace sphere
