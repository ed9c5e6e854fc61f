#include "dialect/analysis/Graph.h"
#include "passes/Passes.h"
#include "passes/kfac/Step.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_KFAC
#include "passes/Passes.h.inc"

namespace {

struct KfacPass final : impl::KfacBase<KfacPass> {
  using KfacBase::KfacBase;

  void runOnOperation() override {
    if (failed(verifyGraph(getOperation())) || failed(rewrite(getOperation())))
      signalPassFailure();
  }

  LogicalResult rewrite(func::FuncOp function) {
    kfac::Options options;
    for (StringRef setting : settings)
      if (std::string problem = options.set(setting.split('=').first, setting.split('=').second);
          !problem.empty())
        return function.emitError(problem);
    for (std::string &name : options.disabledLayers)
      name = resolveArgumentName(function, name);
    for (const auto &[layer, argument] : std::exchange(options.positionWeights, {}))
      options.positionWeights[resolveArgumentName(function, layer)] =
          resolveArgumentName(function, argument);
    FailureOr<kfac::Model> model = addToStep(function, options, {refresh, precondition});
    if (failed(model))
      return failure();
    for (kfac::PlainWeight &other : model->others)
      emitRemark(other.gradient.getLoc())
          << "'" << other.name << "' keeps its plain gradient, since " << other.reason;
    return success();
  }
};

} // namespace
} // namespace sphere
