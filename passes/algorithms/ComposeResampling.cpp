#include "passes/algorithms/ComposeResampling.h"

#include "passes/algorithms/DiscoPrices.h"

using namespace mlir;

namespace sphere {
namespace {

double findLowestPrice(DiscoOp op, TargetAttr target) {
  DiscoPrices prices(op, target);
  double lowest = HUGE_VAL;
  for (Algorithm algorithm : {Algorithm::Direct, Algorithm::Fourier})
    lowest =
        std::min({lowest, prices.get(algorithm, Mix::After), prices.get(algorithm, Mix::Before)});
  return lowest;
}

/// Both together are a stencil only if each coarse longitude meets the others alike. A clause that
/// says how to convolve is about the convolution as it is written.
bool canCompose(ResampleOp resample, DiscoConvOp op) {
  return resample && resample->hasOneUse() && resample.getTo() == op.getFrom() &&
         resample.getFrom().isRectangular() &&
         resample.getFrom().getValue().getFirstLongitude() ==
             op.getFrom().getValue().getFirstLongitude() &&
         !tables::coincide(resample.getFrom().getValue(), resample.getTo().getValue()) &&
         resample.getMode().value_or(ResampleMode::Bilinear) == ResampleMode::Bilinear &&
         op.getTo().getNlon() % resample.getFrom().getNlon() == 0 && !op.getAlgorithm() &&
         !op.getMix() && !op.getSchedule() && !op.getThrough();
}

} // namespace

void composeResampling(func::FuncOp function, TargetAttr target) {
  for (DiscoConvOp op : llvm::make_early_inc_range(function.getOps<DiscoConvOp>())) {
    auto resample = op.getInput().getDefiningOp<ResampleOp>();
    if (!canCompose(resample, op))
      continue;
    FilterAttr filter = op.getFilter();
    tables::DiscoFilter table = filter.getValue().afterResampling(resample.getFrom().getValue());
    if (tables::countRingPairs(table) > tables::kMaxRingPairs)
      continue;
    OpBuilder builder(op);
    auto composed = DiscoConvTransposeOp::create(builder, op.getLoc(), op->getResultTypes(),
                                                 op->getOperands(), op->getAttrs());
    composed.getInputMutable().set(resample.getInput());
    composed.setFromAttr(resample.getFrom());
    composed.setCutoffAttr(filter.getCutoff());
    composed.setThroughAttr(op.getFrom());
    if (findLowestPrice(composed, target) >=
        findLowestPrice(op, target) + DiscoPrices(op, target).getBlending()) {
      composed.erase();
      continue;
    }
    op.replaceAllUsesWith(composed.getResult());
    op.erase();
    resample.erase();
  }
}

} // namespace sphere
