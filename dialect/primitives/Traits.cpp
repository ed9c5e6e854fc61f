// What each primitive is like, and what follows from that for any primitive.

#include "dialect/ir/Dialect.h"

using namespace mlir;

namespace sphere {

Traits ColumnFftOp::getTraits() { return {.access = Access::Blockwise, .hasOwnTiles = true}; }
Traits ConcatOp::getTraits() { return {Access::Copy}; }
Traits FftOp::getTraits() { return {Access::Blockwise}; }
Traits InterpolateOp::getTraits() { return {Access::Blockwise}; }
Traits KfacInverseOp::getTraits() { return {.access = Access::Alone, .staysWithOperands = true}; }
Traits KfacUnpackOp::getTraits() { return {Access::Alone}; }
Traits PackOp::getTraits() { return {.access = Access::Alone, .compresses = true}; }
Traits ReshapeOp::getTraits() { return {Access::Alias}; }
Traits RingFftOp::getTraits() { return {.access = Access::Blockwise, .hasOwnItems = true}; }
Traits UnfoldOp::getTraits() { return {.access = Access::Copy, .expands = true}; }
Traits WignerOp::getTraits() { return {.access = Access::Blockwise, .hasOwnTiles = true}; }

Traits AttendOp::getTraits() {
  return {.access = Access::Blockwise, .needsSmallestTiles = true, .isCostly = true};
}

Traits BandedOp::getTraits() {
  return {.access = Access::Blockwise, .combiner = Reduction::Sum, .expands = !getSumming()};
}
Traits ComplexContractOp::getTraits() {
  return {.access = Access::Blockwise,
          .combiner = Reduction::Sum,
          .isProduct = true,
          .fusesWithNothing = true};
}
Traits ContractOp::getTraits() {
  return {.access = Access::Blockwise, .combiner = Reduction::Sum, .isProduct = true};
}
Traits DftOp::getTraits() {
  return {getReal() && getInverse() ? Access::Destructive : Access::Alone};
}
Traits GatherOp::getTraits() {
  return {.access = Access::Copy, .fill = getFillAttr() ? getFillAttr().getValueAsDouble() : 0};
}
Traits GemmOp::getTraits() { return {.access = Access::Alone, .isStrided = true}; }
Traits MapOp::getTraits() {
  auto cast = getBody().front().back().getOperand(0).getDefiningOp<arith::ExtFOp>();
  return {.access = Access::Pointwise,
          .widens = cast && isa<BlockArgument>(cast.getIn()) && getNumOperands() == 1 &&
                    isNarrow(getOperand(0)) && getAxesOf(0).equals(countUp(0, getRank(*this)))};
}
Traits MapReduceOp::getTraits() {
  return {Access::Blockwise, getKind() == Reduction::Mean ? Reduction::Sum : getKind()};
}
Traits OuterSumOp::getTraits() {
  return {.access = Access::Blockwise,
          .combiner = Reduction::Sum,
          .isProduct = true,
          .accumulates = true};
}

bool GatherOp::isView() { return getRuns().isRange(); }
bool UnfoldOp::isView() { return true; }

bool hasWindow(Operation *op) {
  auto primitive = dyn_cast<Primitive>(op);
  return primitive && llvm::is_contained(primitive.getIndexRule().factors, FactorKind::Window);
}

bool isReadInPlace(OpOperand &use) {
  auto user = dyn_cast<Primitive>(use.getOwner());
  return user && user.getTraits().access == Access::Pointwise &&
         user.getIndexRule().operands[use.getOperandNumber()] ==
             countUp(0, getRank(user->getResult(0)));
}

} // namespace sphere
