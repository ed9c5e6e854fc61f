#include "dialect/analysis/Graph.h"
#include "passes/Passes.h"
#include "passes/cublas/FeatureProduct.h"
#include "passes/cublas/PlainProduct.h"
#include "passes/fusion/ComplexProducts.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_CALLCUBLAS
#include "passes/Passes.h.inc"

namespace {

using namespace cublas;

/// Moves the few primitives that make `value` in front of `user`, unless they depend on it.
bool hoist(Value value, Operation *user, int depth = 16) {
  Operation *op = value.getDefiningOp();
  if (!op || op->isBeforeInBlock(user))
    return true;
  if (op == user || depth == 0 || !isa<Primitive, TableOp, arith::ConstantOp>(op) ||
      !llvm::all_of(op->getOperands(), [&](Value v) { return hoist(v, user, depth - 1); }))
    return false;
  op->moveBefore(user);
  return true;
}

struct CallCublasPass final : impl::CallCublasBase<CallCublasPass> {
  using CallCublasBase::CallCublasBase;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    target = getTarget(function, /*defaultsToCuda=*/true);
    if (!target.isCuda())
      return;
    if (failed(verifyGraph(function))) {
      signalPassFailure();
      return;
    }
    for (func::FuncOp graph : listGraphs(function))
      replaceProducts(graph.front());
  }

  void replaceProducts(Block &body) {
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(body))) {
      if (auto complex = dyn_cast<ComplexContractOp>(op))
        replace(complex);
      else if (auto real = dyn_cast<ContractOp>(op); real && !real.use_empty())
        replace(real);
    }
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
      if (isa<Primitive>(op) && op.use_empty())
        op.erase();
  }

  /// The form that the tuner has measured comes first, and then the option's.
  bool takesLibrary(Operation *op, const Choice &choice) {
    auto measured = op->getAttrOfType<BoolAttr>(kUsesCublasAttr);
    bool takes = measured                    ? measured.getValue()
                 : form == ProductForm::Best ? choice.prefersLibrary()
                                             : form == ProductForm::Library;
    if (takes || choice.isWorthPricing) {
      StringRef reason = measured                    ? "as tuned"
                         : form != ProductForm::Best ? "as asked"
                         : choice.isWide             ? "since it is wide"
                                                     : "by cost";
      std::string note =
          llvm::formatv("product: {0} {1}; relative costs: cuBLAS {2:F2} fused 1.00",
                        takes ? "cuBLAS" : "fused", reason, choice.library / choice.fused);
      // A location passes to all the ops that replace this one.
      op->setLoc(NameLoc::get(StringAttr::get(&getContext(), note), op->getLoc()));
    }
    return takes;
  }

  void replace(ContractOp op) {
    std::optional<FeatureProduct> first = FeatureProduct::plan(op, target);
    if (!first) {
      if (auto product = PlainProduct::plan(op, std::nullopt, target);
          product && takesLibrary(op, product->getChoice()))
        product->replace();
      return;
    }
    if (!takesLibrary(op, first->getChoice()))
      return;
    SmallVector<FeatureProduct, 2> products = {*first};
    for (ContractOp later : llvm::to_vector(op->getBlock()->getOps<ContractOp>())) {
      if (!op->isBeforeInBlock(later) || later.use_empty() ||
          !llvm::is_contained(later->getOperands(), first->getStencil().getResult()))
        continue;
      if (auto product = FeatureProduct::plan(later, target);
          product && hoist(product->getOther(), op))
        products.push_back(*product);
    }
    FeatureProduct::replace(products, slabBytes);
  }

  /// If cuBLAS does not get it, the real product is left unused.
  void replace(ComplexContractOp op) {
    if (op.use_empty() || countElements(op) == 0)
      return;
    auto real = expandComplexProduct(op).getDefiningOp<ContractOp>();
    if (!real)
      return;
    std::optional<Triangle> triangle;
    if (Shape found = op.sumsColumns() ? findZeroTriangle(op) : findUnreadTriangle(op);
        !found.empty())
      triangle = {found[0], real.getRhsLabels().back(), found[1]};
    if (auto product = PlainProduct::plan(real, triangle, target);
        product && takesLibrary(op, product->getChoice())) {
      real->setLoc(op.getLoc());
      op.replaceAllUsesWith(real.getResult());
      product->replace();
    }
  }

  TargetAttr target;
};

} // namespace
} // namespace sphere
