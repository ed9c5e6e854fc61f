#include "passes/Passes.h"
#include "passes/PrimitiveBuilder.h"
#include "passes/sharding/Collectives.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_INSERTCOLLECTIVES
#include "passes/Passes.h.inc"

namespace {

/// Combines the partial results that `need` does not keep, and then moves the elements.
Value supply(Layouts &layouts, Value value, const Layout &need, Operation *user) {
  Layout combined = layouts.get(value);
  llvm::erase_if(combined.partial, [&](int64_t axis) { return !carries(need, axis); });
  if (combined.partial.empty() || combined.reduction != Reduction::Sum)
    combined = combined.withoutPartial();
  return bring(layouts, bring(layouts, value, combined, user), need, user);
}

/// Terms of 16 bits are added in f32, and their sum is rounded once. Rounding is not linear, so
/// only an argument can bring such terms.
void widenPartialSums(func::FuncOp function, Layouts &layouts) {
  PrimitiveBuilder builder(&function.front().front());
  for (BlockArgument terms : function.getArguments()) {
    const Layout &held = layouts.get(terms);
    if (!isNarrow(terms) || held.partial.empty() || held.reduction != Reduction::Sum ||
        terms.use_empty())
      continue;
    Value wide = builder.widen(terms);
    Value sum = builder.convert(wide, getElementType(terms));
    wide.getDefiningOp()->setAttr(kShardingAttr, layouts.getAttr(held));
    sum.getDefiningOp()->setAttr(kShardingAttr, layouts.getAttr(held.withoutPartial()));
    // The users were placed for terms, so they get the sum as one term and zeros as the others.
    terms.replaceAllUsesExcept(bring(layouts, sum, held, &*builder.getInsertionPoint()),
                               wide.getDefiningOp());
  }
}

struct InsertCollectivesPass final : impl::InsertCollectivesBase<InsertCollectivesPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    Layouts layouts(function);
    if (layouts.isSerial())
      return;
    if (failed(verifyUnsharded(function)) || failed(verifyPlaced(function, layouts)))
      signalPassFailure();
    else
      llvm::for_each(listGraphs(function), insertCollectives);
  }
};

} // namespace

void insertCollectives(func::FuncOp function) {
  Layouts layouts(function);
  widenPartialSums(function, layouts);
  for (Operation &op : llvm::make_early_inc_range(function.getBody().front())) {
    for (auto [operand, need] : llvm::zip(op.getOpOperands(), getNeeds(&op, layouts)))
      operand.set(supply(layouts, operand.get(), need, &op));
    if (auto reshard = dyn_cast<ReshardOp>(op)) {
      OpBuilder builder(reshard);
      Value input = reshard.getInput();
      // The parts of a maximum or of a product are not the terms of a sum.
      if (const Layout &held = layouts.get(input); held.reduction != Reduction::Sum)
        input = bring(layouts, input, held.withoutPartial(), reshard);
      reshard.replaceAllUsesWith(
          CollectiveOp::create(builder, reshard.getLoc(), input,
                               makeRoute(layouts, layouts.get(input), layouts.get(reshard)),
                               /*pinned=*/true, /*batch=*/nullptr)
              .getResult());
      reshard.erase();
    }
  }
}

} // namespace sphere
