#include "passes/algebra/Cones.h"

#include "dialect/sharding/Linearity.h"
#include "passes/fusion/Rounding.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace sphere {

bool canRebuild(Operation *op) {
  auto isPlain = [](Value tensor) { return !isComplex(tensor) && countElements(tensor) > 0; };
  Traits traits = getTraits(op);
  return !traits.isAlone() && (!traits.isProduct || takesAnyOrder(op)) &&
         !op->hasAttr(kShardingAttr) && isPlain(op->getResult(0)) &&
         llvm::all_of(op->getOperands(), isPlain);
}

bool passesSums(Operation *op, ArrayRef<bool> marks, TargetAttr target) {
  // Such a product owes its rounding to its factors: they have 16 bits, or are a transform's table.
  if (getTraits(op).isProduct && (PrimitiveBuilder::getPrecision(op) != Rounding::Full ||
                                  findPermittedRounding(op, target) != target.getPrecision()))
    return false;
  return !isNarrow(op->getResult(0)) && isLinearOnPaper(cast<Primitive>(op), marks);
}

bool isWorthPassing(Operation *op) {
  Access access = getTraits(op).access;
  return access == Access::Blockwise || (access == Access::Copy && !isView(op));
}

std::string describeOp(Operation *op) {
  auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
  return cast<Primitive>(op).summarise() +
         (place ? " of line " + std::to_string(place.getLine()) : "");
}

std::string describeOps(ArrayRef<Operation *> ops) {
  SmallVector<Operation *> ordered = llvm::filter_to_vector(ops, isWorthPassing);
  std::ranges::sort(ordered, &Operation::isBeforeInBlock);
  SmallVector<std::string> names;
  for (Operation *op : ordered)
    if (std::string name = cast<Primitive>(op).summarise(); !llvm::is_contained(names, name))
      names.push_back(name);
  return llvm::join(names, ", ");
}

} // namespace sphere
