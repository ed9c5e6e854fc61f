#include "passes/fusion/cuda/Clusters.h"

#include "dialect/analysis/Tiling.h"
#include "passes/Passes.h"
#include "passes/algorithms/Roofline.h"
#include "passes/fusion/cuda/KernelForms.h"

using namespace mlir;

namespace sphere::cuda {
namespace {

constexpr size_t kMaxPrimitives = 24;
/// A launch has room for 512 pointers.
constexpr size_t kMaxOperands = 256;
/// How often one op's code may stand in a kernel.
constexpr int64_t kMaxCopies = 8;

/// How often the elements of a value are computed, and in how many places of the code.
struct Demand {
  double evaluations = 0;
  int64_t copies = 0;
};

double priceOneElement(Operation *op) {
  if (getTraits(op).access == Access::Copy)
    return isView(op) ? 0 : 1;
  return cast<Primitive>(op).countOperations() / double(countElements(op->getResult(0)));
}

bool isLibraryCall(Operation *op) { return getTraits(op).isAlone(); }

class Clustering {
public:
  Clustering(const StoredLayouts &layouts, TargetAttr target)
      : layouts(layouts), roofline(target) {}

  SmallVector<SmallVector<Operation *>> run(Block &body) && {
    for (Operation &op : body)
      if (isa<Primitive>(op) && (!isPointwise(&op) || needsTiles(&op)) && !owners.contains(&op))
        addAnchor(&op);
    for (Operation &op : llvm::reverse(body))
      if (isPointwise(&op) && !owners.contains(&op) && !joinUsers(&op) && !isAlias(&op))
        start(&op);
    return std::move(clusters);
  }

private:
  [[nodiscard]] bool needsTiles(Operation *op) const {
    return isTransposition(op) && !layouts.fused.contains(op);
  }

  size_t start(Operation *op) {
    clusters.emplace_back();
    join(op, clusters.size() - 1, once(op));
    return clusters.size() - 1;
  }

  static Demand once(Operation *op) { return {double(countElements(op->getResult(0))), 1}; }

  SmallVector<Operation *> merge(size_t cluster, ArrayRef<Operation *> ops) {
    SmallVector<Operation *> merged = clusters[cluster];
    llvm::append_range(merged, ops);
    llvm::sort(merged, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
    return merged;
  }

  bool canJoin(ArrayRef<Operation *> ops, size_t cluster) {
    SmallVector<Operation *> merged = merge(cluster, ops);
    size_t operands = 0;
    for (Operation *op : merged)
      operands += op->getNumOperands();
    return merged.size() <= kMaxPrimitives && operands <= kMaxOperands &&
           !isLibraryCall(clusters[cluster].front()) && findTiling(merged);
  }

  void join(Operation *op, size_t cluster, Demand demand) {
    clusters[cluster] = merge(cluster, op);
    owners[op] = cluster;
    demands[op] = demand;
  }

  /// A reshape joins only with the op after it: at the end of a kernel it is a free view.
  void addAnchor(Operation *anchor) {
    size_t cluster = start(anchor);
    SmallVector<Operation *> next;
    for (Value value = anchor->getResult(0);
         !value.use_empty() && llvm::all_equal(value.getUsers());) {
      Operation *user = *value.user_begin();
      if (owners.contains(user) || needsTiles(user) ||
          layouts.stored.contains(value.getDefiningOp()) ||
          (getFusedStencil(user) != anchor && !canFinish(user, value)))
        return;
      // The next kernel widens as it loads, which a library cannot do.
      if (getTraits(user).widens && llvm::none_of(user->getUsers(), isLibraryCall))
        return;
      next.push_back(user);
      value = user->getResult(0);
      if (isAlias(user))
        continue;
      if (!canJoin(next, cluster))
        return;
      for (Operation *op : std::exchange(next, {}))
        join(op, cluster, once(op));
    }
  }

  Demand getDemand(OpOperand &use) {
    Operation *user = use.getOwner();
    auto elements = double(countElements(use.get()));
    if (!isPointwise(user))
      return {std::max(elements, countAnchorReads(user)), 1};
    Demand demand = demands.lookup(user);
    if (getTraits(user).onlyMoves() && user->getNumOperands() > 1)
      demand.evaluations *= elements / double(countElements(user->getResult(0)));
    if (getTraits(user).isProduct) {
      int64_t terms = countSummedTerms(user);
      demand.evaluations *= double(terms);
      demand.copies *= terms;
    }
    return demand;
  }

  bool joinUsers(Operation *op) {
    auto owner = op->use_empty() ? owners.end() : owners.find(*op->user_begin());
    if (owner == owners.end() || layouts.stored.contains(op))
      return false;
    size_t cluster = owner->second;
    Demand total;
    for (OpOperand &use : op->getUses()) {
      if (owners.lookup_or(use.getOwner(), SIZE_MAX) != cluster)
        return false;
      Demand demand = getDemand(use);
      total.evaluations += demand.evaluations;
      total.copies += demand.copies;
    }
    double repeats = total.evaluations / double(countElements(op->getResult(0))) - 1;
    Type element = getElementType(op->getResult(0));
    double storing = roofline.timeTraffic(2 * double(getElementBytes(element)));
    if (roofline.timeArithmetic(repeats * priceOneElement(op), element) > storing ||
        total.copies > kMaxCopies || !canJoin(op, cluster))
      return false;
    join(op, cluster, total);
    return true;
  }

  const StoredLayouts &layouts;
  Roofline roofline;
  SmallVector<SmallVector<Operation *>> clusters;
  DenseMap<Operation *, size_t> owners;
  DenseMap<Operation *, Demand> demands;
};

} // namespace

SmallVector<SmallVector<Operation *>> findClusters(Block &body, const StoredLayouts &layouts) {
  return Clustering(layouts, getTarget(body.getParentOp(), /*defaultsToCuda=*/true)).run(body);
}

} // namespace sphere::cuda
