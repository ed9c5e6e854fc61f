#include "passes/algebra/Redundancy.h"

using namespace mlir;

namespace sphere {
namespace {

/// Whether simplification will move the formula `op` into its user. If two such ops were merged,
/// their value would have two users, and would be stored.
bool joinsItsUser(Operation *op) {
  if (!isa<MapOp>(op) || cast<MapOp>(op).countOperations() == 0 || !op->hasOneUse())
    return false;
  Operation *user = *op->user_begin();
  return isa<MapOp, MapReduceOp>(user) &&
         product(getFactorExtents(user)) == countElements(op->getResult(0));
}

void eraseUnused(Block &body) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

} // namespace

bool areAlike(Operation *a, Operation *b) {
  return a->getName() == b->getName() && a->getAttrDictionary() == b->getAttrDictionary() &&
         llvm::equal(a->getOperandTypes(), b->getOperandTypes()) &&
         llvm::equal(a->getResultTypes(), b->getResultTypes()) &&
         llvm::all_of_zip(a->getRegions(), b->getRegions(), [](Region &x, Region &y) {
           return OperationEquivalence::isRegionEquivalentTo(&x, &y,
                                                             OperationEquivalence::IgnoreLocations);
         });
}

void removeRedundancy(Block &body) {
  eraseUnused(body);
  // For a value that equals an earlier one, but stays.
  DenseMap<Value, Value> originals;
  auto listOriginals = [&](Operation *op) {
    return llvm::map_to_vector(
        op->getOperands(), [&](Value operand) { return originals.lookup_or(operand, operand); });
  };
  DenseMap<llvm::hash_code, SmallVector<Operation *, 1>> seen;
  for (Operation &op : body) {
    if (!isa<Primitive, ReshardOp, TableOp, arith::ConstantOp>(op))
      continue;
    SmallVector<Value> operands = listOriginals(&op);
    auto &similar = seen[llvm::hash_combine(op.getName(), op.getAttrDictionary(),
                                            llvm::hash_combine_range(operands))];
    Operation **equal = llvm::find_if(similar, [&](Operation *other) {
      return listOriginals(other) == operands && areAlike(other, &op);
    });
    if (equal == similar.end())
      similar.push_back(&op);
    else if (joinsItsUser(&op) || joinsItsUser(*equal))
      originals[op.getResult(0)] = (*equal)->getResult(0);
    else
      op.replaceAllUsesWith(*equal);
  }
  eraseUnused(body);
}

} // namespace sphere
