#include "passes/fusion/ComplexProducts.h"

#include "dialect/primitives/ProductLabels.h"
#include "passes/decompose/SpectralBuilder.h"
#include "passes/schedule/cpu/UnreadOrders.h"

using namespace mlir;

namespace sphere {
namespace {

/// With fewer channels, the vectors of a transposed block of weights would not fill.
constexpr int64_t kFewestChannels = 16;
/// Fewer would leave most lanes idle.
constexpr int64_t kFewestColumns = 12;
/// A kernel holds whole sums of this length in its scratch.
constexpr int64_t kLongestSum = 4096;

/// A tensor is zero wherever the order on one axis exceeds the degree on another.
struct ZeroOrders {
  int64_t degreeAxis, orderAxis, firstOrder;
};

std::optional<ZeroOrders> findZeroOrders(Value value);

std::optional<ZeroOrders> findZeroOrders(MapOp map) {
  for (auto [index, operand] : llvm::enumerate(map.getInputs())) {
    SmallVector<bool> marked(map.getNumOperands());
    marked[index] = true;
    if (std::optional<ZeroOrders> zeros =
            map.isLinearIn(marked) ? findZeroOrders(operand) : std::nullopt)
      return ZeroOrders{map.getAxesOf(index)[zeros->degreeAxis],
                        map.getAxesOf(index)[zeros->orderAxis], zeros->firstOrder};
  }
  return std::nullopt;
}

/// Whether each entry of the result is the same entry of the operand, or else zero.
bool cutsOrPads(GatherOp gather) {
  int64_t position = 0;
  return gather.getTraits().fill == 0 && llvm::all_of(gather.getRuns().get(), [&](IndexRun run) {
           int64_t start = std::exchange(position, position + run.count);
           return run.fills() || (run.start == start && (run.step == 1 || run.count == 1));
         });
}

std::optional<ZeroOrders> findZeroOrders(Value value) {
  int64_t rank = getRank(value);
  if (auto wigner = value.getDefiningOp<WignerOp>(); wigner && !wigner.getAdjoint())
    return ZeroOrders{wigner.getBatchRank(), rank - 1, int64_t(wigner.getFirstOrder())};
  if (auto map = value.getDefiningOp<MapOp>())
    return findZeroOrders(map);
  if (auto gather = value.getDefiningOp<GatherOp>(); gather && cutsOrPads(gather))
    return findZeroOrders(gather.getInput());
  auto reshape = value.getDefiningOp<ReshapeOp>();
  std::optional<ZeroOrders> zeros = reshape ? findZeroOrders(reshape.getInput()) : std::nullopt;
  if (!zeros)
    return std::nullopt;
  ArrayRef<int64_t> before = getShape(reshape.getInput());
  ArrayRef<int64_t> kept = before.drop_front(std::min(zeros->degreeAxis, zeros->orderAxis));
  if (getShape(value).take_back(kept.size()) != kept)
    return std::nullopt;
  int64_t shift = rank - std::ssize(before);
  return ZeroOrders{zeros->degreeAxis + shift, zeros->orderAxis + shift, zeros->firstOrder};
}

/// Orders above the highest degree are cut off. They come from a pad, which then folds away.
Value skipTriangle(ComplexContractOp op) {
  Shape triangle = findZeroTriangle(op);
  if (triangle.empty())
    triangle = findUnreadTriangle(op);
  if (triangle.empty())
    return op;
  PrimitiveBuilder builder(op);
  SpectralBuilder spectral(builder);
  int64_t orders = getShape(op.getRhs()).back();
  Interval kept{0, std::clamp<int64_t>(getShape(op)[triangle[0]] - triangle[1], 1, orders)};
  Shape shape(getShape(op));
  Value lhs = op.getLhs();
  if (op.mixesColumns())
    shape.back() = kept.end;
  else
    lhs = spectral.window(lhs, -1, kept);
  Value product = ComplexContractOp::create(
      builder, op.getType().clone(shape), lhs, spectral.window(op.getRhs(), -1, kept),
      op.getLhsLabels(), op.getRhsLabels(), op.getParts(), builder.getDenseI64ArrayAttr(triangle),
      op.getPrecision());
  return spectral.window(product, -1, {0, getShape(op).back()});
}

/// The real part of the left factor meets the right one, and its imaginary part i times that.
Value expand(ComplexContractOp op, bool reordersLhs) {
  PrimitiveBuilder builder(op);
  ProductLabels roles(op);
  int64_t parts = op.getPartLabel();
  int64_t leftParts = std::ssize(roles.extents);
  int64_t rightParts = leftParts + 1;
  Labelled lhs{op.getLhs(), Shape(op.getLhsLabels())};
  Labelled rhs{op.getRhs(), Shape(op.getRhsLabels())};
  *llvm::find(lhs.labels, parts) = leftParts;
  *llvm::find(rhs.labels, parts) = rightParts;

  auto order = [&](ArrayRef<int64_t> own) {
    return llvm::to_vector(llvm::concat<const int64_t>(roles.batch, own));
  };
  Shape summed = {leftParts};
  summed.append(roles.depth);
  Labelled both{{}, order(summed)};
  if (op.sumsColumns()) {
    both.labels = rhs.labels;
    both.labels.end()[-2] = leftParts;
    both.labels.insert(both.labels.end() - 2, parts);
  } else {
    both.labels.append(roles.columns);
    both.labels.insert(both.labels.end() - (op.mixesColumns() ? 1 : 0), parts);
    Shape labels = order(roles.rows);
    labels.append(summed);
    if (reordersLhs)
      lhs = {builder.sumProducts(lhs, labels), labels};
  }
  Value rotations = builder.reshape(
      SpectralBuilder(builder).getRealMatrix({1, {0, 1}}, 1, getElementType(op)), {2, 2, 2});
  both.value = builder.contract({rotations, {leftParts, parts, rightParts}}, rhs, both.labels);
  return builder.contract(lhs, both, countUp(0, getRank(op)));
}

/// Vectors run along the result's last axis, other than its parts, that only one operand has.
void orderOperands(ComplexContractOp op) {
  if (ProductLabels roles(op);
      roles.rows.empty() || (!roles.columns.empty() && roles.rows.back() < roles.columns.back()))
    return;
  DenseI64ArrayAttr labels = op.getLhsLabelsAttr();
  op.setLhsLabelsAttr(op.getRhsLabelsAttr());
  op.setRhsLabelsAttr(labels);
  op->setOperands({op.getRhs(), op.getLhs()});
}

} // namespace

Shape findZeroTriangle(ComplexContractOp op) {
  for (auto [operand, labels] :
       {std::pair(op.getRhs(), op.getRhsLabels()), std::pair(op.getLhs(), op.getLhsLabels())})
    if (std::optional<ZeroOrders> zeros = findZeroOrders(operand);
        zeros && labels[zeros->orderAxis] == op.getRhsLabels().back() &&
        llvm::is_contained(ProductLabels(op).batch, labels[zeros->degreeAxis]))
      return {labels[zeros->degreeAxis], zeros->firstOrder};
  return {};
}

Shape findUnreadTriangle(ComplexContractOp op) {
  std::optional<cpu::UnreadOrders> unread = cpu::UnreadOrders::find(op.getResult());
  if (!unread || !op.mixesColumns() ||
      !llvm::is_contained(ProductLabels(op).batch, getRank(op) + unread->degreeAxis))
    return {};
  return {getRank(op) + unread->degreeAxis, unread->firstOrder};
}

Value expandComplexProduct(ComplexContractOp op) {
  orderOperands(op);
  return expand(op, /*reordersLhs=*/false);
}

Value arrangeComplexProduct(ComplexContractOp op, TargetAttr target) {
  orderOperands(op);
  ProductLabels roles(op);
  int64_t others = roles.count(op.mixesColumns() ? roles.depth : roles.columns);
  int64_t terms = op.mixesColumns() ? others : getShape(op.getRhs()).back();
  if (target.hasVectors() && (op.mixesColumns() || op.sumsColumns()) && countElements(op) > 0 &&
      std::min(roles.count(roles.rows), others) >= kFewestChannels && terms <= kLongestSum &&
      roles.count(roles.depth) > 0 && getShape(op.getRhs()).back() >= kFewestColumns)
    return op.getTriangle() ? op : skipTriangle(op);
  return expand(op, /*reordersLhs=*/true);
}

} // namespace sphere
