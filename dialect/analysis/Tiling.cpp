#include "dialect/analysis/Tiling.h"

using namespace mlir;

namespace sphere {
namespace {

/// How a value is needed: all its users must agree on this.
struct Demand {
  Shape follows;
  /// Behind the window, a value is computed for the window's input rings, not the root's.
  bool isBehindWindow = false;
};

class TilingSearch {
public:
  explicit TilingSearch(ArrayRef<Operation *> ops)
      : ops(ops), root(ops.back()->getResult(0)), domain(getTileDomain(ops.back())),
        isTiled(domain.size(), true) {}

  std::optional<Tiling> run() {
    // Giving up an axis changes what earlier visits demanded, so start over until none is lost.
    SmallVector<bool> before;
    do {
      before = isTiled;
      if (!propagate())
        return std::nullopt;
    } while (before != isTiled);
    Tiling tiling;
    tiling.streamed = streamed;
    for (auto [axis, tiled] : llvm::enumerate(isTiled))
      if (tiled)
        tiling.tiled.push_back(int64_t(axis));
    for (auto &[value, demand] : demands) {
      tiling.follows[value] = demand.follows;
      if (demand.isBehindWindow)
        tiling.behindWindow.insert(value);
    }
    return tiling;
  }

private:
  void giveUp(int64_t rootAxis) {
    if (rootAxis != Tiling::kWhole)
      isTiled[rootAxis] = false;
  }

  bool propagate() {
    demands.clear();
    streamed.reset();
    for (auto [axis, tiled] : llvm::enumerate(isTiled))
      demands[root].follows.push_back(tiled ? int64_t(axis) : Tiling::kWhole);
    return llvm::all_of(llvm::reverse(ops), [&](Operation *op) { return visit(op); });
  }

  bool visit(Operation *op) {
    bool accumulates = getTraits(ops.back()).accumulates;
    if ((getTraits(op).accumulates && op != ops.back()) ||
        (getTraits(op).hasOwnTiles && accumulates) ||
        (getTraits(op).fusesWithNothing && ops.size() > 1))
      return false;
    // A value that no later op uses is a further result, which is cut as the root is.
    if (!demands.contains(op->getResult(0)) && getShape(op->getResult(0)) != getShape(root))
      return false;
    Demand demand = demands.try_emplace(op->getResult(0), demands.lookup(root)).first->second;
    Demand inStep = demand;
    IndexRule rule = cast<Primitive>(op).getIndexRule();
    for (auto [factor, rootAxis] : llvm::enumerate(demand.follows)) {
      if (rule.factors[factor] == FactorKind::Whole)
        giveUp(rootAxis);
      if (rule.factors[factor] != FactorKind::Window)
        continue;
      if (streamed || rootAxis == Tiling::kWhole || (accumulates && rootAxis < getRank(root)) ||
          domain[rootAxis] != getShape(op->getResult(0))[factor])
        return false;
      streamed = rootAxis;
      demand.isBehindWindow = true;
    }
    return llvm::all_of_zip(op->getOpOperands(), rule.operands, [&](OpOperand &use, Shape &axes) {
      return !llvm::is_contained(ops, use.get().getDefiningOp()) ||
             require(use.get(), axes, rule.isInStep(use.getOperandNumber()) ? inStep : demand);
    });
  }

  bool require(Value operand, ArrayRef<int64_t> factors, const Demand &user) {
    Demand demand{{}, user.isBehindWindow};
    for (int64_t factor : factors)
      demand.follows.push_back(factor < std::ssize(user.follows) ? user.follows[factor]
                                                                 : Tiling::kWhole);
    for (int64_t rootAxis : user.follows)
      if (llvm::count(demand.follows, rootAxis) != 1)
        giveUp(rootAxis);
    const Demand &earlier = demands.try_emplace(operand, demand).first->second;
    for (auto [ours, theirs] : llvm::zip(demand.follows, earlier.follows)) {
      if (ours != theirs) {
        giveUp(ours);
        giveUp(theirs);
      }
    }
    return demand.isBehindWindow == earlier.isBehindWindow;
  }

  ArrayRef<Operation *> ops;
  Value root;
  Shape domain;
  SmallVector<bool> isTiled;
  std::optional<int64_t> streamed;
  DenseMap<Value, Demand> demands;
};

} // namespace

Shape getTileDomain(Operation *root) {
  return getTraits(root).accumulates ? getFactorExtents(root) : Shape(getShape(root->getResult(0)));
}

std::optional<Tiling> findTiling(ArrayRef<Operation *> ops) { return TilingSearch(ops).run(); }

} // namespace sphere
