#include "passes/Passes.h"
#include "passes/PrimitiveBuilder.h"
#include "passes/loops/LoopDraft.h"
#include "passes/loops/Loops.h"
#include "passes/simplify/CancelFfts.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_SIMPLIFY
#include "passes/Passes.h.inc"

namespace {

/// Keeps the cost of merging, and the size of one loop body, bounded.
constexpr size_t kMaxScalarOps = 128;

ArrayRef<int64_t> getDomain(MapOp op) { return getShape(op.getResult()); }
ArrayRef<int64_t> getDomain(MapReduceOp op) { return op.getDomain(); }

template <typename Op> Value appendOperand(Op op, Value operand, ArrayRef<int64_t> operandAxes) {
  SmallVector<Attribute> axes(op.getOperandAxes().getValue());
  axes.push_back(DenseI64ArrayAttr::get(op.getContext(), operandAxes));
  op.setOperandAxesAttr(ArrayAttr::get(op.getContext(), axes));
  op.getInputsMutable().append(operand);
  return op.getBody().addArgument(getElementType(operand), op.getLoc());
}

/// A tensor of 16 bits between wider ones is the best one to store, to save for the backward pass
/// or to send, so it stays a value. A kernel may still hold the maps on both sides of it.
bool isNarrowestLink(MapOp producer, Operation *user) {
  if (!isNarrow(producer))
    return false;
  auto isWide = [](Value tensor) { return getElementBytes(getElementType(tensor)) > 2; };
  return llvm::any_of(producer.getInputs(),
                      [&](Value input) {
                        return isWide(input) && countBytes(input) > countBytes(producer);
                      }) ||
         (producer.countOperations() > 0 && isa<MapOp>(user) && isWide(user->getResult(0)));
}

/// f(g(x)) -> (f . g)(x), which saves storing g(x). It pays if each element of g(x) is used once,
/// or if g only moves elements or makes a constant.
template <typename Op> struct MergeProducer final : OpRewritePattern<Op> {
  using OpRewritePattern<Op>::OpRewritePattern;
  LogicalResult matchAndRewrite(Op op, PatternRewriter &rewriter) const override {
    for (unsigned i = 0; i < op.getNumOperands(); ++i) {
      auto producer = op.getOperand(i).template getDefiningOp<MapOp>();
      if (producer && isWorthMerging(producer, op)) {
        rewriter.modifyOpInPlace(op, [&] { merge(producer, op, i, rewriter); });
        if (producer->use_empty())
          rewriter.eraseOp(producer);
        return success();
      }
    }
    return rewriter.notifyMatchFailure(op, "no operand comes from a map that can be merged");
  }

  static bool isWorthMerging(MapOp producer, Op user) {
    if (isNarrowestLink(producer, user))
      return false;
    size_t scalarOps = producer.getBody().front().getOperations().size() +
                       user.getBody().front().getOperations().size();
    return producer.countOperations() == 0 ||
           (producer->hasOneUse() && scalarOps <= kMaxScalarOps &&
            countElements(producer) == ShapedType::getNumElements(getDomain(user)));
  }

  static void merge(MapOp producer, Op user, unsigned operand, PatternRewriter &rewriter) {
    ArrayRef<int64_t> placement = user.getAxesOf(operand);
    IRMapping mapping;
    for (auto [index, input] : llvm::enumerate(producer.getInputs())) {
      Shape axes = llvm::map_to_vector(producer.getAxesOf(index),
                                       [&](int64_t axis) { return placement[axis]; });
      mapping.map(producer.getBody().getArgument(index), appendOperand(user, input, axes));
    }
    Block &source = producer.getBody().front();
    rewriter.setInsertionPointToStart(&user.getBody().front());
    for (Operation &scalar : source.without_terminator())
      rewriter.clone(scalar, mapping);
    rewriter.replaceAllUsesWith(user.getBody().getArgument(operand),
                                mapping.lookup(source.back().getOperand(0)));
    user.eraseInput(operand);
  }
};

/// A slice that takes only what a pad has added is a constant, and need not store the pad.
struct SliceOfFill final : OpRewritePattern<GatherOp> {
  using Base::Base;
  LogicalResult matchAndRewrite(GatherOp op, PatternRewriter &rewriter) const override {
    auto pad = op.getInput().getDefiningOp<GatherOp>();
    if (!pad || pad.getAxis() != op.getAxis() || !op.isView() ||
        !pad.getRuns().select(op.getRuns().getSources(true)).getSources(true).empty())
      return rewriter.notifyMatchFailure(op, "it is no slice, or takes more than a pad's fill");
    PrimitiveBuilder builder(op);
    rewriter.replaceOp(op, builder.fill(getShape(op), getElementType(op), pad.getTraits().fill));
    return success();
  }
};

/// Returns whether any loop has changed.
bool simplifyLoops(func::FuncOp function) {
  if (llvm::any_of(function.getOps<LoopOp>(), hasShardings))
    return false;
  bool changed = pruneLoops(function);
  for (func::FuncOp graph : listGraphs(function))
    changed |= hoistInvariants(graph);
  for (func::FuncOp graph : listGraphs(function))
    while (joinLoops(graph))
      changed = true;
  return changed;
}

struct SimplifyPass final : impl::SimplifyBase<SimplifyPass> {
  void runOnOperation() override {
    // Merging the equal kernels of a finished plan would undo its recomputation.
    if (getOperation()->hasAttr(kArenaBytesAttr))
      return;
    RewritePatternSet patterns(&getContext());
    MapOp::getCanonicalizationPatterns(patterns, &getContext());
    MapReduceOp::getCanonicalizationPatterns(patterns, &getContext());
    patterns.add<MergeProducer<MapOp>, MergeProducer<MapReduceOp>, SliceOfFill>(&getContext());
    addFftCancellation(patterns);
    FrozenRewritePatternSet frozen(std::move(patterns));
    IRRewriter rewriter(&getContext());
    // This comes first, or a map that is the same in every trip would merge into one that is not.
    simplifyLoops(getOperation());
    // Every rewrite keeps the meaning, so the IR is right even if they stop before a fixed point.
    for (bool changed = true; changed;) {
      (void)applyPatternsGreedily(getOperation(), frozen);
      DominanceInfo dominance;
      eliminateCommonSubExpressions(rewriter, dominance, getOperation(), &changed);
      changed |= simplifyLoops(getOperation());
    }
  }
};

} // namespace
} // namespace sphere
