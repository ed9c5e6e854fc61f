// The rewrites that always pay: they remove ops and operands that change nothing.

#include "dialect/ir/Dialect.h"

#include "mlir/IR/PatternMatch.h"

using namespace mlir;

namespace sphere {
namespace {

/// An operand that is unused, or read twice along the same axes, need not be loaded.
template <typename Op> struct DropNeedlessOperand final : OpRewritePattern<Op> {
  using OpRewritePattern<Op>::OpRewritePattern;
  LogicalResult matchAndRewrite(Op op, PatternRewriter &rewriter) const override {
    Region &body = op.getBody();
    for (unsigned i = 0; i < op.getNumOperands(); ++i) {
      for (unsigned j = 0; j < i; ++j)
        if (op.getOperand(i) == op.getOperand(j) && op.getAxesOf(i) == op.getAxesOf(j))
          rewriter.replaceAllUsesWith(body.getArgument(i), body.getArgument(j));
      if (body.getArgument(i).use_empty()) {
        Operation *producer = op.getOperand(i).getDefiningOp();
        rewriter.modifyOpInPlace(op, [&] { op.eraseInput(i); });
        if (producer && isOpTriviallyDead(producer))
          rewriter.eraseOp(producer);
        return success();
      }
    }
    return rewriter.notifyMatchFailure(op, "every operand is needed");
  }
};

struct RemoveCopy final : OpRewritePattern<MapOp> {
  using Base::Base;
  LogicalResult matchAndRewrite(MapOp op, PatternRewriter &rewriter) const override {
    if (isa<KernelOp>(op->getParentOp()))
      return rewriter.notifyMatchFailure(op, "a kernel copies in order to write");
    auto copied = dyn_cast<BlockArgument>(op.getBody().front().back().getOperand(0));
    if (!copied || !isReadInPlace(op->getOpOperand(copied.getArgNumber())))
      return rewriter.notifyMatchFailure(op, "the map changes or moves elements");
    rewriter.replaceOp(op, op.getOperand(copied.getArgNumber()));
    return success();
  }
};

/// A gradient by a value counts only the paths through that value, so it must stay distinct.
bool isVariable(Value value) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    return isa<GradientOp>(user) && cast<GradientOp>(user).getInput() == value;
  });
}

/// For an op that is the identity if it keeps the type and `keepsOrder`.
OpFoldResult foldToOperand(Operation *op, bool keepsOrder = true) {
  Value result = op->getResult(0);
  return keepsOrder && op->getOperand(0).getType() == result.getType() && !isVariable(result)
             ? op->getOperand(0)
             : OpFoldResult();
}

} // namespace

// These go before the merging of maps, which they make cheaper.
void MapOp::getCanonicalizationPatterns(RewritePatternSet &patterns, MLIRContext *context) {
  patterns.add<DropNeedlessOperand<MapOp>, RemoveCopy>(context, /*benefit=*/2);
}

void MapReduceOp::getCanonicalizationPatterns(RewritePatternSet &patterns, MLIRContext *context) {
  patterns.add<DropNeedlessOperand<MapReduceOp>>(context, /*benefit=*/2);
}

OpFoldResult SliceOp::fold(FoldAdaptor) { return foldToOperand(*this); }
OpFoldResult ConcatOp::fold(FoldAdaptor) { return foldToOperand(*this, getNumOperands() == 1); }

OpFoldResult BroadcastOp::fold(FoldAdaptor) {
  return foldToOperand(*this, getAxes().equals(countUp(0, getRank(getResult()))));
}

OpFoldResult PadOp::fold(FoldAdaptor) {
  return foldToOperand(*this, llvm::count(getAmounts(), 0) == std::ssize(getAmounts()));
}

OpFoldResult GatherOp::fold(FoldAdaptor) {
  // A slice may take off just what a pad has added.
  if (auto pad = getInput().getDefiningOp<GatherOp>();
      pad && pad.getAxis() == getAxis() && pad.getInput().getType() == getType()) {
    IndexRuns taken = getRuns();
    IndexRuns padded = pad.getRuns();
    auto startsWithAll = [&](const IndexRuns &runs) {
      return !runs.get().empty() && runs.get().front().start == 0 && runs.get().front().step == 1 &&
             runs.get().front().count == getShape(*this)[getAxis()];
    };
    if (startsWithAll(taken) && startsWithAll(padded))
      return pad.getInput();
  }
  if (getInput().getType() != getType())
    return {};
  IndexRuns runs = getRuns();
  return runs.isRange() && runs.get().front().step == 1 ? getInput() : OpFoldResult();
}

OpFoldResult ReshapeOp::fold(FoldAdaptor) {
  auto earlier = getInput().getDefiningOp<ReshapeOp>();
  if (getInput().getType() == getType() || !earlier || isVariable(earlier))
    return foldToOperand(*this);
  getInputMutable().assign(earlier.getInput());
  return getResult();
}

} // namespace sphere
