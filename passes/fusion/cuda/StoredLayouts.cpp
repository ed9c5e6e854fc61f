#include "passes/fusion/cuda/StoredLayouts.h"

#include "passes/Passes.h"
#include "passes/cublas/Matrices.h"
#include "passes/decompose/SpectralBuilder.h"
#include "passes/fusion/cuda/KernelForms.h"

using namespace mlir;

namespace sphere::cuda {
namespace {

Value getFirst(ValueRange elements) { return elements.front(); }

/// A transposition reads all its operands in one order, so those with another get their own.
void separateTranspositions(MapOp op) {
  auto large = llvm::filter_to_vector(llvm::seq(op.getNumOperands()), [&](unsigned operand) {
    return countElements(op.getOperand(operand)) == countElements(op);
  });
  if (!isTransposition(op) ||
      llvm::all_equal(llvm::map_range(large, [&](unsigned i) { return op.getAxesOf(i); })))
    return;
  PrimitiveBuilder builder(op);
  SmallVector<Attribute> axes(op.getOperandAxes().getValue());
  for (unsigned operand : large) {
    if (!isTransposed(op, operand))
      continue;
    op.setOperand(operand,
                  builder.map(getShape(op),
                              {{op.getOperand(operand), Shape(op.getAxesOf(operand))}}, getFirst));
    axes[operand] = builder.getDenseI64ArrayAttr(countUp(0, getRank(op)));
  }
  op.setOperandAxesAttr(builder.getArrayAttr(axes));
}

/// Between cuFFT's pairs and the planes nothing needs to be stored, however many kernels read them.
void repeatNearMoves(MapOp op) {
  if (op.getNumOperands() != 1 || op.getBody().front().getOperations().size() != 1 ||
      countElements(op) != countElements(op.getOperand(0)) || isTransposition(op) ||
      !op.getOperand(0).getDefiningOp<DftOp>())
    return;
  repeatForEachUse(op);
}

/// Every block reads all weights. So they are stored as shared memory holds them, and then copied
/// there without passing through registers.
void packWeights(ContractOp op, StoredLayouts &layouts) {
  ProductLabels roles(op);
  if (!getMixedStencil(op) || roles.count(roles.rows) <= kMaxNarrowRows || countElements(op) == 0)
    return;
  PrimitiveBuilder builder(op);
  bool roundsToBf16 = getElementType(op).isF32() && op.getPrecision() == Rounding::Bf16;
  Type factor = roundsToBf16 ? builder.getBF16Type() : getElementType(op);
  cublas::Arrangement padded{.extents = roles.extents};
  padded.pad(roles.rows, getWidest(factor));
  Shape order = llvm::to_vector(llvm::concat<int64_t>(roles.batch, roles.depth, roles.rows));
  Labelled given{op.getLhs(), Shape(op.getLhsLabels())};
  Value weights = padded.layOut(
      builder, {cublas::padTo(builder, given, padded.extents), given.labels}, order, factor);
  layouts.stored.insert(weights.getDefiningOp());
  Shape labels = countUp(0, getRank(op));
  Value product =
      ContractOp::create(builder, op.getType().clone(ArrayRef(padded.getExtents(labels))), weights,
                         op.getRhs(), order, op.getRhsLabels(), op.getPrecision());
  op.replaceAllUsesWith(cublas::restore(builder, {product, labels}, getShape(op)));
  op.erase();
}

/// The threads of a recurrence take the rings or the degrees of one order, so those go last.
void transposeAround(WignerOp op, StoredLayouts &layouts) {
  if (!op.getRecurs() || countElements(op) < kLargeTensor)
    return;
  Shape order = countUp(0, getRank(op) - 2);
  order.erase(order.begin() + op.getBatchRank());
  order.append({getRank(op) - 1, op.getBatchRank(), getRank(op) - 2});
  PrimitiveBuilder builder(op);
  auto turn = [&](Value value) {
    Value turned = SpectralBuilder(builder).permute(value, order);
    layouts.stored.insert(turned.getDefiningOp());
    return std::pair(turned.getDefiningOp(),
                     builder.map(getShape(value), {{turned, order}}, getFirst).getDefiningOp());
  };
  Operation *input = turn(op.getInput()).second;
  op->setOperand(0, input->getResult(0));
  builder.setInsertionPointAfter(op);
  auto [output, restored] = turn(op);
  op.getResult().replaceAllUsesExcept(restored->getResult(0), output);
  layouts.fused.insert_range(std::array{input, output});
}

} // namespace

StoredLayouts arrangeLayouts(Block &body) {
  StoredLayouts layouts;
  llvm::for_each(llvm::to_vector(body.getOps<MapOp>()), separateTranspositions);
  llvm::for_each(llvm::to_vector(body.getOps<MapOp>()), repeatNearMoves);
  for (ContractOp op : llvm::to_vector(body.getOps<ContractOp>()))
    packWeights(op, layouts);
  for (WignerOp op : llvm::to_vector(body.getOps<WignerOp>()))
    transposeAround(op, layouts);
  return layouts;
}

} // namespace sphere::cuda
