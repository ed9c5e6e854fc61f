#include "passes/Passes.h"
#include "passes/schedule/cpu/Target.h"

using namespace mlir;

namespace sphere {

#define GEN_PASS_DEF_SETTARGET
#include "passes/Passes.h.inc"

namespace {

struct SetTargetPass final : impl::SetTargetBase<SetTargetPass> {
  using SetTargetBase::SetTargetBase;

  void runOnOperation() override {
    TargetAttr target = getTarget(getOperation(), defaultsToCuda);
    getOperation()->setAttr(kTargetAttr, target);
    if (defaultsToCuda && !target.isCuda()) {
      emitError(getOperation().getLoc()) << "the option cuda contradicts the module's " << target;
      signalPassFailure();
    }
  }
};

} // namespace

TargetAttr getTarget(Operation *op, bool defaultsToCuda) {
  for (Operation *around = op; around; around = around->getParentOp())
    if (auto target = around->getAttrOfType<TargetAttr>(kTargetAttr))
      return target;
  return defaultsToCuda ? TargetAttr::get(op->getContext(), 0, Rounding::Full, false)
                        : cpu::Target::detectHost().describe(op->getContext(), Rounding::Full);
}

} // namespace sphere
