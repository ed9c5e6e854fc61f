#include "passes/cublas/ShareFeatures.h"

#include "passes/cublas/FeatureProduct.h"

using namespace mlir;

namespace sphere::cublas {
namespace {

/// Whether `user` is the adjoint of `stencil`, and makes features that cuBLAS will take.
bool storesAdjointFeatures(Operation *user, BandedOp stencil, TargetAttr target) {
  auto adjoint = dyn_cast<BandedOp>(user);
  if (!adjoint || adjoint.getSumming() || adjoint.getRings() ||
      adjoint.getFilter() != stencil.getFilter() || adjoint.getFourier() != stencil.getFourier() ||
      adjoint.getAdjoint() == stencil.getAdjoint())
    return false;
  return llvm::any_of(adjoint->getUsers(), [&](Operation *reader) {
    auto mix = dyn_cast<ContractOp>(reader);
    auto product = mix ? FeatureProduct::plan(mix, target) : std::nullopt;
    return product && product->getChoice().prefersLibrary();
  });
}

void moveStencilToOtherOperand(ContractOp op, TargetAttr target) {
  Labelled features{op.getLhs(), Shape(op.getLhsLabels())};
  Labelled other{op.getRhs(), Shape(op.getRhsLabels())};
  auto stencil = features.value.getDefiningOp<BandedOp>();
  if (!stencil || stencil.getSumming() || stencil.getRings())
    return;
  int64_t fieldRank = stencil.getFieldRank();
  ArrayRef<int64_t> field = ArrayRef(features.labels).take_back(fieldRank);
  int64_t function = features.labels[stencil.getBatchRank()];
  auto countPoints = [&](Value value) { return product(getShape(value).take_back(fieldRank)); };
  // On a finer grid, the product would have more terms than before.
  if (!ArrayRef(other.labels).take_back(fieldRank).equals(field) ||
      std::ranges::min(field) < getRank(op) || function >= getRank(op) ||
      llvm::is_contained(other.labels, function) ||
      countPoints(stencil.getInput()) > countPoints(stencil) ||
      llvm::none_of(other.value.getUsers(),
                    [&](Operation *user) { return storesAdjointFeatures(user, stencil, target); }))
    return;

  PrimitiveBuilder builder(op);
  other.value = BandedOp::create(builder, other.value, stencil.getFilter(), stencil.getFourier(),
                                 !stencil.getAdjoint(), /*summing=*/false);
  other.labels.insert(other.labels.end() - fieldRank, function);
  llvm::erase(features.labels, function);
  op.replaceAllUsesWith(
      builder.contract({stencil.getInput(), features.labels}, other, countUp(0, getRank(op))));
  op.erase();
}

} // namespace

void shareFeatures(func::FuncOp function, TargetAttr target) {
  for (ContractOp op : llvm::to_vector(function.getOps<ContractOp>()))
    moveStencilToOtherOperand(op, target);
}

} // namespace sphere::cublas
