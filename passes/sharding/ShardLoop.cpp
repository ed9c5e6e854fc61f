// A carried value must end each trip in the layout in which it began. So the body is placed once
// with its results free, to see where they end up, and again if the loop had better carry them that
// way.

#include "passes/sharding/Collectives.h"

using namespace mlir;

namespace sphere {
namespace {

/// If the body only adds partial sums to `total`, this returns the mesh axes of their terms. Each
/// rank can then add up its own terms, and they are combined once, after the loop.
Shape findAxesOfAddedTerms(BlockArgument total, Layouts &layouts) {
  auto add = total.hasOneUse() ? dyn_cast<Primitive>(*total.user_begin()) : Primitive();
  if (!add || !isReadInPlace(*total.use_begin()) ||
      total.getOwner()->back().getOperand(total.getArgNumber()) != add->getResult(0))
    return {};
  for (Value term : add->getOperands()) {
    const Shape &axes = layouts.get(term).partial;
    auto marks = llvm::map_to_vector(add->getOperands(), [&](Value operand) {
      return operand == total || carries(layouts.get(operand), axes);
    });
    if (carries(layouts.get(term), axes) && add.isLinearIn(marks))
      return axes;
  }
  return {};
}

Layout chooseCarriedLayout(BlockArgument argument, Layout natural, Layouts &layouts) {
  natural.partial = findAxesOfAddedTerms(argument, layouts);
  for (Split &split : natural.splits)
    if (llvm::any_of(split.getMeshAxes(),
                     [&](int64_t axis) { return llvm::is_contained(natural.partial, axis); }))
      split = Split(split.getExtent());
  // A body may gather a value at its end for free, but the next trip would then repeat its work.
  const Layout &given = layouts.get(argument);
  bool gathers = natural.partial.empty() && given.countLargestShard() > 0 &&
                 natural.countLargestShard() >= 2 * given.countLargestShard();
  return gathers ? given : natural;
}

} // namespace

Layout getLayoutInTrip(LoopOp loop, unsigned index, const Layout &given) {
  Layout layout{.splits = given.splits};
  if (loop.isScanned(index))
    layout.splits.erase(layout.splits.begin());
  return layout;
}

void shardLoop(LoopOp loop, ArrayRef<const Layout *> operands) {
  func::FuncOp body = loop.getGraph();
  Layouts layouts(body);
  for (auto [i, operand] : llvm::enumerate(operands))
    body.setArgAttr(i, kShardingAttr, layouts.getAttr(getLayoutInTrip(loop, i, *operand)));
  body.removeResAttrsAttr();
  propagateShardings(body);
  bool isSettled = true;
  for (unsigned i = 0; i < loop.countCarried(); ++i) {
    BlockArgument argument = body.getArgument(i);
    ShardingAttr natural = loop.getResultSharding(i);
    ShardingAttr chosen = layouts.getAttr(
        chooseCarriedLayout(argument, layouts.get(natural, getShape(argument)), layouts));
    isSettled &= chosen == natural && chosen == loop.getOperandSharding(i);
    body.setResultAttr(i, kShardingAttr, chosen);
  }
  if (isSettled)
    return;
  for (unsigned i = 0; i < loop.getNumResults(); ++i) {
    if (i < loop.countCarried())
      body.setArgAttr(i, kShardingAttr, loop.getResultSharding(i));
    else
      body.removeResultAttr(i, StringAttr::get(loop.getContext(), kShardingAttr));
  }
  propagateShardings(body);
}

} // namespace sphere
