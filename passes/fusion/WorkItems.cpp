#include "passes/fusion/WorkItems.h"

using namespace mlir;

namespace sphere {
namespace {

/// The tiles of a kernel cut its columns no finer than this.
constexpr int64_t kColumnUnitBytes = 256;
/// The same for an op that has tiles of its own.
constexpr int64_t kOwnColumnUnitBytes = 64;
constexpr double kOperationsPerByte = 4;
/// A smaller result of an op that accumulates has as many parts as its work is worth.
constexpr int64_t kLargeSums = 1 << 19;
constexpr int64_t kSummedRows = 64;
/// A further step costs about as much as this many operations, beside the tensor that it stores.
constexpr double kStepOperations = 2e5;

/// With the smallest tiles, up to `kEnoughItems`.
int64_t countWorkItems(ArrayRef<Operation *> ops) {
  Tiling tiling = *findTiling(ops);
  Value root = ops.back()->getResult(0);
  // An op that accumulates has its parts on the first axis, and cuts only a large result.
  if (getTraits(ops.back()).accumulates) {
    int64_t items = getShape(root).front();
    if (countElements(root) / items < kLargeSums)
      return kEnoughItems;
    for (int64_t axis : tiling.tiled)
      items *= axis < getRank(root) ? divideUp(getShape(root)[axis], kSummedRows) : 1;
    return std::min(items, kEnoughItems);
  }
  bool hasOwnTiles = llvm::any_of(ops, [](Operation *op) { return getTraits(op).hasOwnTiles; });
  int64_t columns = (hasOwnTiles ? kOwnColumnUnitBytes : kColumnUnitBytes) /
                    std::max<int64_t>(getElementBytes(getElementType(root)), sizeof(float));
  int64_t items = 1;
  for (int64_t axis : tiling.tiled)
    items *= divideUp(getShape(root)[axis],
                      isColumns(tiling, axis) && !countsRows(tiling, axis) ? columns : 1);
  return std::clamp<int64_t>(items, 1, kEnoughItems);
}

/// In operations, if every work item finds a thread.
double estimateDuration(ArrayRef<Operation *> ops) {
  double operations = 0;
  auto bytes = double(countBytes(ops.back()->getResult(0)));
  for (Operation *op : ops) {
    operations += cast<Primitive>(op).countOperations();
    for (Value operand : op->getOperands())
      if (!llvm::is_contained(ops, operand.getDefiningOp()))
        bytes += double(countBytes(operand));
  }
  return (operations + kOperationsPerByte * bytes) / double(countWorkItems(ops));
}

} // namespace

bool isColumns(const Tiling &tiling, int64_t axis) {
  return llvm::any_of(llvm::make_second_range(tiling.follows), [&](const Shape &follows) {
    return !follows.empty() && follows.back() == axis;
  });
}

bool countsRows(const Tiling &tiling, int64_t axis) {
  return llvm::any_of(tiling.follows, [&](const auto &entry) {
    auto op = entry.first.template getDefiningOp<Primitive>();
    if (entry.second.empty() || entry.second.back() != axis || op.getTraits().isProduct)
      return false;
    IndexRule rule = op.getIndexRule();
    auto endsIn = [&](auto isWanted) {
      return llvm::any_of(rule.operands, [&](const Shape &factors) {
        return factors.size() > 1 && isWanted(factors.back());
      });
    };
    return endsIn([&](int64_t factor) { return rule.factors[factor] == FactorKind::Reduced; }) &&
           !endsIn([&](int64_t factor) { return factor + 1 == std::ssize(entry.second); });
  });
}

bool starvesThreads(ArrayRef<Operation *> merged, ArrayRef<Operation *> producers,
                    ArrayRef<Operation *> users) {
  // Features and windows are many times as large as their field, so they are never stored for this.
  return !isExpansion(producers.back()->getResult(0)) && countWorkItems(merged) < kEnoughItems &&
         estimateDuration(merged) >
             estimateDuration(producers) + estimateDuration(users) + kStepOperations;
}

} // namespace sphere
